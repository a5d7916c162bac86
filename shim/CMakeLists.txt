foreach(folder config memory ptx outputs stacks scan lineage report frameworks hooks)
  add_subdirectory(${folder})
endforeach()
