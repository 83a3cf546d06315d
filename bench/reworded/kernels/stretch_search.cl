// Each work-item looks for the first byte of a value in its stretch.
kernel void stretch_search(global const uchar *text, global int *out, int each, uchar wanted) {
    global const uchar *own = text + get_global_id(0) * each;
    int i = 0;
    while (i < each && own[i] != wanted) i++;
    out[get_global_id(0)] = i;
}
