// Watches the driver's launches through CUPTI. A callback may not ask the driver anything, so run the work
// first, and then call describe_kernels().
#pragma once

#pragma GCC visibility push(default)
extern "C" {

void observe();
// Prints how the handles seen so far answer the driver's queries.
void describe_kernels();
}
#pragma GCC visibility pop
