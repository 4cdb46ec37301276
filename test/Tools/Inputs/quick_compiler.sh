#!/bin/sh -e
# quick_compiler.sh CXX ROOT DIRECTORY: writes DIRECTORY/c++, which optimises
# nothing and reads the kernels' headers only once.
cxx=$1 root=$2 directory=$3 linker=''
echo '#include "runtime/cpu/Backend.h"' >"$directory/Kernels.h"
"$cxx" -std=c++20 -O0 -fopenmp -fno-math-errno -march=native -I "$root" \
  -x c++-header "$directory/Kernels.h" -o "$directory/Kernels.h.gch"
if "$cxx" -fuse-ld=lld -Wl,--version >/dev/null 2>&1; then
  linker=-fuse-ld=lld
fi
cat >"$directory/c++" <<END
#!/bin/sh
case "\$*" in
*/model0.cpp*) exec '$cxx' "\$@" -O0 -include '$directory/Kernels.h' ;;
*.cpp*) exec '$cxx' "\$@" -O0 ;;
*) exec '$cxx' "\$@" $linker ;;
esac
END
chmod +x "$directory/c++"
