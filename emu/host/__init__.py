"""The computer that the emulator runs on: its files, memory and cores."""
