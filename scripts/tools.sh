# Finds or installs what the other scripts need. Source it from the repository's root.
#
# Tools go to $TIDEGATE_TOOLS (default target/tools) through micromamba, which needs no root.
# Without it, root on Debian gets the distribution's packages, and anyone else is told what to install.

tools=${TIDEGATE_TOOLS:-$PWD/target/tools}

has() { command -v "$1" >/dev/null; }

rust_version() { rustc --version | cut -d' ' -f2; }

# A pass with another compiler says nothing about the minimum that the crates promise.
note_rust_version() {
  local promised
  promised=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
  [[ $(rust_version) == "$promised".* ]] ||
    echo "note: this is Rust $(rust_version), so the run does not test rust-version = $promised" >&2
}

# choose_stages NAME...: narrows the array `stages` to those named, if any are.
choose_stages() {
  local stage
  for stage; do
    if [[ " ${stages[*]} " != *" $stage "* ]]; then
      echo "there is no stage \"$stage\"; the stages are: ${stages[*]}" >&2
      exit 2
    fi
  done
  (($# == 0)) || stages=("$@")
}

# conda_install FOLDER ARGUMENT...
conda_install() {
  local prefix=$tools/$1
  shift
  [[ -e $prefix/.installed ]] && return
  has micromamba || return
  echo "installing from conda-forge into $prefix: $*" >&2
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 &&
    touch "$prefix/.installed"
}

# python_with NAME PACKAGE...: sets `bin` to the programs of an environment that has the packages.
python_with() {
  local folder=$tools/python-$1
  bin=$folder/bin
  [[ -e $folder/.installed ]] && return
  conda_install python python=3.11 pip || exit 2
  echo "installing from PyPI into $folder: ${*:2}" >&2
  "$tools/python/bin/python" -m venv --clear --without-pip "$folder" &&
    "$tools/python/bin/python" -m pip --quiet --python "$bin/python" install --no-compile "${@:2}" &&
    touch "$folder/.installed" || exit 2
}

# apt_install PACKAGE...
apt_install() {
  if ! has apt-get || ((EUID != 0)); then
    echo "please install these packages, or your system's own: $*" >&2
    return 1
  fi
  echo "installing with apt-get: $*" >&2
  apt-get update -qq >&2 &&
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
}

# Sets up lavapipe with synchronization validation, and the shader tools.
# Sets `vulkan` to "pinned", "system" (whose layer misses hazards between submits) or "none".
find_vulkan() {
  local prefix=$tools/vulkan
  export VK_LAYER_VALIDATE_SYNC=1 VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC=1
  if conda_install vulkan mesa-lavapipe=26.2.3 vulkan-validation-layers=1.4.341 libvulkan-loader \
    shaderc=2026.3 glslang=16.6.0 spirv-tools=2026.4; then
    local layers=$prefix/share/vulkan/explicit_layer.d
    # With a bare file name, the loader would pick the system's older layer.
    sed -i "s|\"libVkLayer_khronos|\"$prefix/lib/libVkLayer_khronos|" "$layers/VkLayer_khronos_validation.json"
    VK_ICD_FILENAMES=$(echo "$prefix"/share/vulkan/icd.d/lvp_icd.*.json)
    # Only the loader and the shader tools go before the system's: the rest would shadow too much.
    mkdir -p "$tools/loader" "$tools/shader-tools"
    ln -sf "$prefix/lib/libvulkan.so.1" "$tools/loader/"
    ln -sf "$prefix"/bin/{glslc,spirv-*} "$tools/shader-tools/"
    export VK_ICD_FILENAMES VK_LAYER_PATH=$layers PATH=$tools/shader-tools:$PATH
    export LD_LIBRARY_PATH=$tools/loader${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    vulkan=pinned
  elif system_vulkan || { apt_install libvulkan1 mesa-vulkan-drivers vulkan-validationlayers glslc spirv-tools && system_vulkan; }; then
    vulkan=system
  else
    vulkan=none
  fi
}

system_vulkan() {
  local driver
  driver=$(compgen -G '/usr/share/vulkan/icd.d/lvp_icd*.json' | head -n 1)
  [[ -n $driver && -e /usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json ]] &&
    export VK_ICD_FILENAMES=$driver
}

# Spares libfuzzer-sys the compiling of its own copy, where LLVM's build can be had.
find_libfuzzer() {
  if [[ $(uname -sm) == "Linux x86_64" ]] && conda_install compiler-rt --no-deps compiler-rt23_linux-64=23.1.3; then
    export CUSTOM_LIBFUZZER_PATH=$tools/compiler-rt/lib/clang/23/lib/linux/libclang_rt.fuzzer-x86_64.a
  fi
}

# Sets `vulkan_headers` to the prefix with Khronos's headers and registry. This version and that of
# the `spirv` crate should be raised together.
find_vulkan_headers() {
  local version=1.4.341.0
  vulkan_headers=$tools/registry-$version
  conda_install "registry-$version" --no-deps "libvulkan-headers=$version"
}

test_features=log,proptest,arbitrary,threads

# build_as_tests CARGO_ARGUMENT...: with a test among the targets, these are the builds that the
# tests make, so nothing is built twice.
build_as_tests() { cargo build --quiet --locked --features $test_features --test header "$@"; }

find_qemu() { has qemu-system-arm || apt_install qemu-system-arm; }

# Finds the standard library's source for this rustc, to build it for targets that are not installed.
find_rust_source() {
  local version own
  own=$(rustc --print sysroot)/lib/rustlib/src/rust/library
  version=$(rust_version)
  if [[ -d $own/core ]]; then
    rust_source=$own
  elif conda_install "rust-src-$version" --no-deps "rust-src=$version"; then
    rust_source=$tools/rust-src-$version/lib/rustlib/src/rust/library
  elif has rustup && rustup component add rust-src >&2; then
    rust_source=$own
  else
    echo "please install the source of Rust's standard library (rust-src)" >&2
    return 1
  fi
}

has_target() { [[ -d $(rustc --print sysroot)/lib/rustlib/$1 ]]; }

# can_cross TARGET: whether `cross_cargo` will work.
can_cross() { has_target "$1" || find_rust_source; }

# cross_cargo TARGET CRATES CARGO_ARGUMENT...
# CRATES are the parts of the standard library to build if the target is not installed.
cross_cargo() {
  local target=$1 crates=$2
  shift 2
  if has_target "$target"; then
    cargo "$1" --target "$target" "${@:2}"
  else
    find_rust_source
    # The second variable is internal to cargo, and the only way to name another source folder.
    RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$rust_source \
      cargo "$1" "-Zbuild-std=$crates" --target "$target" "${@:2}"
  fi
}
