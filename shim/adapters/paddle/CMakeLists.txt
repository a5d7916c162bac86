# replayed_lines.cpp holds the script as a string.
file(READ replayed_lines.py script)
file(CONFIGURE OUTPUT replayed_lines.py.inc CONTENT "R\"python(@script@)python\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS replayed_lines.py)

nanwatch_adapter(
  paddle
  SOURCES abi.cpp adapter.cpp arguments.cpp autograd.cpp checker_names.cpp executors.cpp forward_lines.cpp
          graph_nodes.cpp hook.cpp host_reads.cpp kept_lines.cpp kernels.cpp memory_hooks.cpp operator_run.cpp
          operators.cpp optimizer_steps.cpp recorded_stacks.cpp replayed_lines.cpp side_work.cpp tensors.cpp
          thread.cpp
  EXPORTS "_ZN3egr*" "_ZN3phi*" "_ZNK3phi*" "_ZN3pir*" "_ZNK3pir*" "_ZN6paddle*" "_ZNK6paddle*" set_eval_frame_py)
target_include_directories(nanwatch_paddle PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
