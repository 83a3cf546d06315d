//! Internal to cranecl: the OpenCL C builtins as IR templates.
