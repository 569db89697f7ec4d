"""An assembler, emulator and debugger for a Da Vinci-style NPU."""
