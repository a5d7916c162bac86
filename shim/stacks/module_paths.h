// For a framework that names its modules itself.
#pragma once

#include <string_view>

#include "stacks/modules.h"

namespace nanwatch {

// It takes a lock, so keep the id.
ModuleId intern_module_path(std::string_view path);

}  // namespace nanwatch
