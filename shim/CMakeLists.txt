foreach(folder base config memory ptx outputs stacks scan lineage report failures watch libraries frameworks hooks)
  add_subdirectory(${folder})
endforeach()
