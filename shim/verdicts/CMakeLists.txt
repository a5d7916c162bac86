nanwatch_library(verdicts SOURCES excuses.cpp host_guards.cpp verdicts.cpp LINK nanwatch_report)
