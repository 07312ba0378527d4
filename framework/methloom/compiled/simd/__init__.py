"""All code that is written in LLVM."""
