// Stands between JAX and its plugin for CUDA, by giving it a copy of the plugin's table.
#pragma once

namespace nanwatch::xla {

// What dlsym is to give for a plugin's GetPjrtApi.
void* wrap_plugin(void* get_real_api) noexcept;

}  // namespace nanwatch::xla
