#include "tools/nanwatch/doctor/doctor.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "config/load.h"
#include "report/words.h"
#include "tools/nanwatch/attachment.h"
#include "tools/nanwatch/doctor/examination.h"
#include "tools/nanwatch/doctor/frameworks.h"
#include "tools/nanwatch/doctor/probe.h"
#include "tools/nanwatch/failure.h"

namespace nanwatch {
namespace {

constexpr const char* kSelf = "/proc/self/exe";

class Doctor : Examination {
 public:
  int examine(const DoctorRequest& request) {
    check_settings();
    if (check_installation(request.simulate)) {
      check_stack_libraries();
      const Words devices = check_driver();
      for (size_t ordinal = 0; ordinal < devices.size(); ++ordinal) check_device(ordinal, devices[ordinal]);
      if (has_found_planted_nan_) check_cupti();
      check_cudnn();
      const Gpu gpu = request.simulate ? Gpu::simulated : Gpu::real;
      if (const std::string python = check_python(request.python); !python.empty())
        check_frameworks(*this, python, has_found_planted_nan_ ? gpu : Gpu::none);
    }
    if (problems() > 0) {
      fmt::print("\n{} to mend.\n", count_of(problems(), "problem"));
      return kAnswerIsNo;
    }
    fmt::print("\nAll is well. Next: nanwatch run {}python train.py\n",
               request.simulate ? "--simulate " : "");
    return 0;
  }

 private:
  ChildResult probe(const char* what, const char* argument = "none") const {
    return run_child({kSelf, "probe", what, argument}, {"NANWATCH_ENABLE=0"}, scratch());
  }

  // The checks that follow run with the defaults.
  void check_settings() {
    const LoadedConfig loaded = load_config(environ);
    for (const std::string& problem : loaded.problems) fail("settings", problem, "Correct or unset it.");
    if (!loaded.config.enable)
      say("note", "settings", "NANWATCH_ENABLE turns nanwatch off", "Unset it to have anything checked.");
    Words names;
    for (char** entry = environ; *entry; ++entry) {
      const std::string_view text = *entry;
      if (text.starts_with("NANWATCH_")) names.emplace_back(text.substr(0, text.find('=')));
    }
    for (const std::string& name : names) unsetenv(name.c_str());
  }

  bool check_installation(bool simulate) {
    try {
      const std::string library = library_path();
      attach({.simulate = simulate});
      const ChildResult loaded = probe("--library", library.c_str());
      if (loaded.status != 0) throw Failure(kBrokenInstallation, loaded.complaint());
      say("ok", "nanwatch", NANWATCH_VERSION ", " + library);
      return true;
    } catch (const Failure& failure) {
      fail("nanwatch", failure.what(), "Install nanwatch again.");
      return false;
    }
  }

  void check_stack_libraries() const {
    const struct {
      const char* subject;
      const char* soname;
      const char* advice;
    } libraries[] = {
        {"libunwind", "libunwind.so.8",
         "C++ stacks are slower without it. Install libunwind8, or libunwind."},
        {"libdw", "libdw.so.1", "C++ frames have no lines without it. Install libdw1, or elfutils-libs."}};
    for (const auto& [subject, soname, advice] : libraries) {
      const ChildResult loaded = probe("--library", soname);
      loaded.status == 0 ? say("ok", subject, soname) : say("note", subject, loaded.complaint(), advice);
    }
  }

  // Returns the devices' names.
  Words check_driver() {
    const ChildResult driver = probe("--driver");
    Words lines = lines_of(driver.output);
    if (driver.status == 0 && lines.size() > 1) {
      say("ok", "driver", lines.front() + ", " + count_of(lines.size() - 1, "device"));
      return {lines.begin() + 1, lines.end()};
    }
    const std::string cause = driver.status == 0 ? "it shows no device" : driver.complaint();
    fail("driver", cause,
         cause.find("libcuda.so.1") != std::string::npos
             ? "Install NVIDIA's driver, or start the container with --gpus all. With no GPU, try --simulate."
             : "See whether nvidia-smi works, and whether CUDA_VISIBLE_DEVICES hides the devices.");
    return {};
  }

  void check_device(size_t ordinal, const std::string& name) {
    const std::string subject = fmt::format("gpu:{}", ordinal);
    const Planting planting = plant({kSelf, "probe", "--plant", std::to_string(ordinal)});
    if (planting.op == kPlantedKernel) {
      has_found_planted_nan_ = true;
      say("ok", subject, name + ": a planted NaN was found");
    } else if (planting.status == 0 || planting.status == kStopStatus) {
      fail(subject, name + ": a planted NaN was missed: " + planting.complaint(),
           "nanwatch needs compute capability 6.0 or more. Take other CUDA tools out of LD_PRELOAD.");
    } else {
      fail(subject, name + ": " + planting.complaint(),
           "See in nvidia-smi whether it is full, or held exclusively.");
    }
  }

  void check_cupti() {
    const Planting planting = plant({kSelf, "probe", "--plant", "0"}, {"NANWATCH_CUPTI=on"});
    if (planting.op == kPlantedKernel) return say("ok", "CUPTI", "subscribed");
    say("note", "CUPTI", planting.complaint(),
        "It is optional, and PyTorch brings its own. Otherwise set CUDA_HOME, or stop the profiler that has "
        "it.");
  }

  void check_cudnn() const {
    const ChildResult cudnn = probe("--cudnn");
    if (cudnn.status == 0) return say("ok", "cuDNN", cudnn.output);
    say("note", "cuDNN", cudnn.complaint(), "nanwatch needs none: it watches the copy that a program loads.");
  }

  // Returns its name, if it runs.
  std::string check_python(const std::string& wanted) {
    constexpr const char* kScript =
        "import sys; print('%d.%d.%d, %s' % (sys.version_info[:3] + (sys.executable,)));"
        "sys.exit(sys.version_info < (3, 9) and 'it is older than 3.9')";
    ChildResult answer;
    for (const std::string& python : wanted.empty() ? Words{"python", "python3"} : Words{wanted}) {
      answer = run_child({python, "-c", kScript}, {}, scratch());
      if (answer.status != 0) continue;
      say("ok", "Python", answer.output);
      return python;
    }
    constexpr const char* kAdvice = "Only Python programs need it. Name a CPython from 3.9 with --python.";
    wanted.empty() ? say("note", "Python", answer.complaint(), kAdvice)
                   : fail("Python", answer.complaint(), kAdvice);
    return {};
  }

  bool has_found_planted_nan_ = false;
};

}  // namespace

int perform(const DoctorRequest& request) {
  return Doctor().examine(request);
}

}  // namespace nanwatch
