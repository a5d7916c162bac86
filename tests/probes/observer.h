// Watches the driver's launches and tensor maps through CUPTI. A callback may not ask the driver anything,
// so run the work once, call describe_kernels(), and run it again if its parameters are wanted.
#pragma once

#pragma GCC visibility push(default)
extern "C" {

void observe();
// Prints how the handles seen so far answer the driver's queries.
void describe_kernels();
// Prints how many tensor maps were encoded, and how many launches held one in their parameters.
void describe_tensor_maps();
}
#pragma GCC visibility pop
