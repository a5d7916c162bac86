// cuFFT, cuSOLVER and cuSPARSE, which are not simulated. TensorFlow takes no GPU unless it can load all
// three. Each use of one starts by making a handle, so that is where it is refused.
#include "common/failure.h"

#define REFUSE(name, status)                             \
  extern "C" [[gnu::visibility("default")]] int name() { \
    return simgpu::refuse(#name, status);                \
  }

// Each library's "not supported" status.
#if defined(SIMGPU_cufft)
REFUSE(cufftCreate, 16)
REFUSE(cufftPlan1d, 16)
REFUSE(cufftPlan2d, 16)
REFUSE(cufftPlan3d, 16)
REFUSE(cufftPlanMany, 16)
#elif defined(SIMGPU_cusolver)
REFUSE(cusolverDnCreate, 9)
REFUSE(cusolverSpCreate, 9)
#elif defined(SIMGPU_cusparse)
REFUSE(cusparseCreate, 10)
#endif
