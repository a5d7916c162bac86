// cuFFT, cuSOLVER and cuSPARSE, which are not simulated. TensorFlow takes no GPU unless it can load all
// three. MindSpore makes their handles as it starts, and is not loaded unless each call that it links exists.
#include "common/failure.h"

#define EXPORT extern "C" [[gnu::visibility("default")]]

#define REFUSE(name)                                  \
  EXPORT int name() {                                 \
    return simgpu::refuse(#name, kUnsupportedStatus); \
  }
#define REFUSE_REAL(prefix, name) REFUSE(prefix##S##name) REFUSE(prefix##D##name)
#define REFUSE_COMPLEX(prefix, name) REFUSE(prefix##C##name) REFUSE(prefix##Z##name)
#define REFUSE_ALL(prefix, name) REFUSE_REAL(prefix, name) REFUSE_COMPLEX(prefix, name)
// A call, and the one that gives the size of its workspace.
#define WITH_SIZE(refuse, name) refuse(cusolverDn, name) refuse(cusolverDn, name##_bufferSize)

// A handle that holds nothing, since nothing can be done with it.
#define HANDLE(prefix)                               \
  EXPORT int prefix##Create(const void** handle) {   \
    *handle = &kUnsupportedStatus;                   \
    return 0;                                        \
  }                                                  \
  EXPORT int prefix##Destroy(const void*) {          \
    return 0;                                        \
  }                                                  \
  EXPORT int prefix##SetStream(const void*, void*) { \
    return 0;                                        \
  }

#if defined(SIMGPU_cufft)

constexpr int kUnsupportedStatus = 16;
REFUSE(cufftCreate)
REFUSE(cufftDestroy)
REFUSE(cufftSetStream)
REFUSE(cufftPlan1d)
REFUSE(cufftPlan2d)
REFUSE(cufftPlan3d)
REFUSE(cufftPlanMany)
REFUSE(cufftExecC2C)
REFUSE(cufftExecC2R)
REFUSE(cufftExecR2C)
REFUSE(cufftExecZ2Z)
REFUSE(cufftExecZ2D)
REFUSE(cufftExecD2Z)

#elif defined(SIMGPU_cusolver)

constexpr int kUnsupportedStatus = 9;
HANDLE(cusolverDn)
REFUSE(cusolverSpCreate)
REFUSE(cusolverDnCreateGesvdjInfo)
REFUSE(cusolverDnDestroyGesvdjInfo)
REFUSE_ALL(cusolverDn, getrs)
REFUSE_ALL(cusolverDn, potrfBatched)
REFUSE_ALL(cusolverDn, potrsBatched)
WITH_SIZE(REFUSE_ALL, geqrf)
WITH_SIZE(REFUSE_ALL, gesvd)
WITH_SIZE(REFUSE_ALL, gesvdjBatched)
WITH_SIZE(REFUSE_ALL, getrf)
WITH_SIZE(REFUSE_ALL, potri)
WITH_SIZE(REFUSE_REAL, orgqr)
WITH_SIZE(REFUSE_REAL, ormqr)
WITH_SIZE(REFUSE_REAL, syevd)
WITH_SIZE(REFUSE_COMPLEX, heevd)
WITH_SIZE(REFUSE_COMPLEX, ungqr)
WITH_SIZE(REFUSE_COMPLEX, unmqr)

#elif defined(SIMGPU_cusparse)

constexpr int kUnsupportedStatus = 10;
HANDLE(cusparse)
REFUSE(cusparseCreateCsrgemm2Info)
REFUSE(cusparseCreateMatDescr)
REFUSE(cusparseCsr2cscEx2)
REFUSE(cusparseCsr2cscEx2_bufferSize)
REFUSE(cusparseSetMatIndexBase)
REFUSE(cusparseSetMatType)
REFUSE(cusparseSetPointerMode)
REFUSE(cusparseXcoo2csr)
REFUSE(cusparseXcsr2coo)
REFUSE(cusparseXcsrgeam2Nnz)
REFUSE(cusparseXcsrgemm2Nnz)
REFUSE_ALL(cusparse, csrgeam2)
REFUSE_ALL(cusparse, csrgeam2_bufferSizeExt)
REFUSE_ALL(cusparse, csrgemm2)
REFUSE_ALL(cusparse, csrgemm2_bufferSizeExt)

#endif
