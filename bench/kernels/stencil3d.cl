// One Jacobi step of a 7-point stencil. The boundary keeps its values.
kernel void stencil3d(global const float *in, global float *out, int nx, int ny, int nz) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    int at = (z * ny + y) * nx + x;
    if (x == 0 || y == 0 || z == 0 || x == nx - 1 || y == ny - 1 || z == nz - 1) {
        out[at] = in[at];
        return;
    }
    float around = in[at - 1] + in[at + 1] + in[at - nx] + in[at + nx]
                 + in[at - nx * ny] + in[at + nx * ny];
    out[at] = 0.4f * in[at] + 0.1f * around;
}
