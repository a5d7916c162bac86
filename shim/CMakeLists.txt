foreach(folder config memory ptx outputs stacks scan lineage report watch frameworks hooks)
  add_subdirectory(${folder})
endforeach()
