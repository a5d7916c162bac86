// The symbols of Paddle's that we interpose and cannot do without.
#pragma once

#define PADDLE_STRING "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"

#define PADDLE_SELECT_KERNEL "_ZNK3phi13KernelFactory12SelectKernelERK" PADDLE_STRING "RKNS_9KernelKeyE"
#define PADDLE_SELECT_KERNEL_OR_THROW \
  "_ZNK3phi13KernelFactory24SelectKernelOrThrowErrorERK" PADDLE_STRING "RKNS_9KernelKeyEb"
#define PADDLE_BEGIN_EVENT "_ZN3phi11RecordEventC1EPKcNS_15TracerEventTypeEjNS_9EventRoleE"
#define PADDLE_END_EVENT "_ZN3phi11RecordEvent3EndEv"
#define PADDLE_MAKE_NODE "_ZN3egr12GradNodeBaseC2Emm"
#define PADDLE_BEFORE_NODE "_ZN3egr23EnforceGradNodeHasInputEPNS_12GradNodeBaseE"
// Later releases add a string.
#define PADDLE_RUN_BACKWARD "_ZN3egr11RunBackwardERKSt6vectorIN6paddle6TensorESaIS2_EES6_bbS6_bS6_"
