// The rest of NVRTC, for a program that opens it by name.
#include "compilers/forward.h"

#define NVRTC_CALL(name) SIMGPU_FORWARD(nvrtc##name, 11)  // NVRTC_ERROR_INTERNAL_ERROR

SIMGPU_FORWARD(nvrtcGetErrorString, reinterpret_cast<simgpu::Word>("NVRTC was not found"))
NVRTC_CALL(AddNameExpression)
NVRTC_CALL(CreateProgram)
NVRTC_CALL(DestroyProgram)
NVRTC_CALL(GetCUBINSize)
NVRTC_CALL(GetLTOIR)
NVRTC_CALL(GetLTOIRSize)
NVRTC_CALL(GetLoweredName)
NVRTC_CALL(GetNVVM)
NVRTC_CALL(GetNVVMSize)
NVRTC_CALL(GetNumSupportedArchs)
NVRTC_CALL(GetOptiXIR)
NVRTC_CALL(GetOptiXIRSize)
NVRTC_CALL(GetPCHCreateStatus)
NVRTC_CALL(GetPCHHeapSize)
NVRTC_CALL(GetPCHHeapSizeRequired)
NVRTC_CALL(GetPTX)
NVRTC_CALL(GetPTXSize)
NVRTC_CALL(GetProgramLog)
NVRTC_CALL(GetProgramLogSize)
NVRTC_CALL(GetSupportedArchs)
NVRTC_CALL(SetFlowCallback)
NVRTC_CALL(SetPCHHeapSize)
NVRTC_CALL(Version)
