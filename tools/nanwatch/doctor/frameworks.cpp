#include "tools/nanwatch/doctor/frameworks.h"

namespace nanwatch {
namespace {

constexpr const char* kPlantingScript =
#include "plant.py.inc"
    ;

struct Framework {
  std::string_view module;
  std::string_view op;  // part of its name for the operator that is to be blamed
  bool is_checked_on_cpu;
  bool runs_on_simulated_gpu = true;
};

constexpr Framework kFrameworks[] = {
    {"torch", "aten::div", true},   {"jax", "log", false},      {"tensorflow", "Log", true},
    {"paddle", "log", true, false}, {"mindspore", "Log", true}, {"cupy", "log", false},
    {"numba", "take_log", false},
};

// Returns whether it is installed.
bool check_framework(Examination& examination, const std::string& python, const Framework& framework,
                     Gpu gpu) {
  const std::string name(framework.module);
  const Planting planting = examination.plant(
      {python, "-W", "ignore", "-c", kPlantingScript, name},
      {"NANWATCH_DEVICES=gpu,cpu", "NANWATCH_STOP_ON=birth",
       // No looking for a cloud's metadata server, and no taking the memory of a job that is running.
       "NO_GCE_CHECK=true", "TPU_SKIP_MDS_QUERY=1", "XLA_PYTHON_CLIENT_PREALLOCATE=false",
       "TF_FORCE_GPU_ALLOW_GROWTH=true"});
  // A framework may print lines of its own.
  Words facts;
  constexpr std::string_view kFact = "fact: ";
  for (const std::string& line : lines_of(planting.output)) {
    if (line.starts_with(kFact)) facts.push_back(line.substr(kFact.size()));
  }
  if (facts.empty() && planting.status == 0) return false;
  if (facts.size() < 3) {
    examination.fail(name, planting.complaint(), "See whether `import " + name + "` works by itself.");
    return true;
  }

  const std::string& version = facts[0];
  const bool is_on_gpu = facts[1] == "gpu";
  const bool expects_gpu = gpu == Gpu::real || (gpu == Gpu::simulated && framework.runs_on_simulated_gpu);
  if (!is_on_gpu && expects_gpu && facts[2] != "none")
    examination.fail(name, version + " sees no GPU",
                     "It is built for CUDA " + facts[2] + ", and needs a driver for that.");
  if (!is_on_gpu && !framework.is_checked_on_cpu) {
    Examination::say("note", name, version + " runs on the CPU, where nanwatch does not check it");
  } else if (planting.op.find(framework.op) == std::string::npos || planting.function != "plant_in_" + name) {
    examination.fail(
        name, version + ": a planted NaN was not traced to its operator and line: " + planting.complaint(),
        "nanwatch may not know this version. Try a newer nanwatch.");
  } else if (is_on_gpu) {
    Examination::say("ok", name, version + ": a planted NaN was found, and blamed on its operator");
  } else {
    Examination::say("ok", name, version + ": a NaN planted on the CPU was found",
                     "To check CPU tensors: --devices cpu");
  }
  return true;
}

}  // namespace

void check_frameworks(Examination& examination, const std::string& python, Gpu gpu) {
  bool has_any = false;
  for (const Framework& framework : kFrameworks)
    has_any |= check_framework(examination, python, framework, gpu);
  if (!has_any)
    Examination::say("note", "frameworks", "none is installed",
                     "To check another environment, name its Python with --python.");
}

}  // namespace nanwatch
