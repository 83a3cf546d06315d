// The CRC-32 of each record, a byte at a time through a table.
kernel void crc32(global const uchar *records, constant uint *table, global uint *out, int length) {
    global const uchar *record = records + get_global_id(0) * length;
    uint crc = ~0u;
    for (int i = 0; i < length; i++)
        crc = table[(crc ^ record[i]) & 0xff] ^ (crc >> 8);
    out[get_global_id(0)] = ~crc;
}
