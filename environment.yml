# What Tilery builds with on any Linux. See docs/install.md.
name: tilery
channels: [conda-forge]
dependencies:
  - cli11
  - cmake
  - fmt=10
  - gxx=14
  - libhwy=1.1
  - libzip
  - llvmdev=19
  - ninja
  - pip
  - python
  - sleef
  - xxhash
  - zlib
  - zstd
