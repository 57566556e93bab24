// Import this before the library, to run a file's tests with guard bytes around every allocation.
process.env.GLASSHOUSE_GUARD_MEMORY = "1";
