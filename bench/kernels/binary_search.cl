// The place of each key in a sorted array.
kernel void binary_search(global const int *sorted, int n, global const int *keys, global int *out) {
    int key = keys[get_global_id(0)], low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    out[get_global_id(0)] = low;
}
