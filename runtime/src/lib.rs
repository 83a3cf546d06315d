//! Internal to cranecl: programs, variants, memory and threads.
