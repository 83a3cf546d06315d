// The low 32 bits of each offset are in range, and the access is still a fault.
// run: far global=8 local=8 out=int[8] step=1073741824
// fault: out of bounds
// run: farther global=8 local=8 out=int[8] step=4294967296
// fault: out of bounds
kernel void far(global int *out, int step) { out[(int)get_global_id(0) + step] = 1; }

kernel void farther(global int *out, long step) { out[get_global_id(0) + step] = 1; }
