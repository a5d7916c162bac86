# cmake -DINPUT=x.ptx -DOUTPUT=y.ptx -DVERSION=6.3 -DTARGET=sm_60 -P relabel.cmake
#
# A driver refuses PTX whose label is newer than itself, whichever instructions it holds. This lowers the
# label, drops comments and blank space, and also writes OUTPUT.inc, the same text as a C++ literal.
file(READ ${INPUT} ptx)
string(REGEX REPLACE "//[^\n]*" "" ptx "${ptx}")
string(REGEX REPLACE "[ \t]+" " " ptx "${ptx}")
string(REGEX REPLACE " ?\n[ \n]*" "\n" ptx "${ptx}")
string(REGEX REPLACE "\n\\.version [0-9.]+" ".version ${VERSION}" ptx "${ptx}")
string(REGEX REPLACE "\n\\.target sm_[0-9]+" "\n.target ${TARGET}" ptx "${ptx}")
# A hint that only newer drivers know.
string(REGEX REPLACE "\\.pragma \"used_bytes_mask [0-9]+\";" "" ptx "${ptx}")
file(WRITE ${OUTPUT} "${ptx}")
file(WRITE ${OUTPUT}.inc "R\"ptx(${ptx})ptx\"\n")
