// Gathers the facts about a call that has failed, before it returns to the program.
#pragma once

#include <cuda.h>

#include <functional>
#include <string>

#include "failures/exceptions.h"
#include "failures/refusals.h"
#include "watch/call.h"

namespace nanwatch {

// Call before reporting anything: a process that fails gets closing lines even if it never launched.
Whereabouts whereabouts(Session& session, std::string_view function);
// By the name that the user called.
Whereabouts whereabouts(Call& call);

// So that the exception or the runtime error that follows is not reported as a second failure.
void note_failure_on_this_thread();

// Nothing if the thread has no context that works.
std::optional<DeviceMemoryLeft> memory_left(Session& session);

// After these the context runs nothing more.
bool is_fatal(CUresult status);

// Once for a context, however many calls return its error. `context` is null for the thread's own.
void report_device_fault(Session& session, std::string_view function, CUresult status,
                         CUcontext context = nullptr);
// Asks the thread's context whether it has faulted, for an error that surfaced at a call that we do not see.
void probe_for_fault(Session& session, std::string_view function);

// For a launch, a copy or a memset that has been made. They do nothing if it succeeded or met a fault.
void report_if_rejected(Call& call, std::string_view kernel, const std::function<Diagnosis()>& diagnose);
// For an error that the runtime gave without asking the driver.
void report_runtime_refusal(Session& session, std::string_view function, const char* kernel, int error);

void report_library_failure(Call& call, Diagnosis diagnosis = {});

void on_throw(Session& session, Thrown thrown);
void listen_to_python();

}  // namespace nanwatch
