// A work-item's components lie a sub-group apart.
// run: buffers global=8 local=8 in=uint[17]:iota pairs=uint2[8] out=ushort[16]
// expect: pairs = 1 9  2 10  3 11  4 12  5 13  6 14  7 15  8 16
// expect: out = 9 10 11 12 13 14 15 16  1 2 3 4 5 6 7 8
kernel void buffers(global const uint *in, global uint2 *pairs, global ushort *out) {
    uint2 pair = intel_sub_group_block_read2(in + 1);
    pairs[get_sub_group_local_id()] = pair;
    intel_sub_group_block_write_us2(out, convert_ushort2(pair.yx));
}

// Coordinates count bytes. Beyond an edge lies the nearest pixel.
// run: reads global=8 local=8 image=uint[6]:1,2,3,4,5,6 x=-8 y=0 out=uint4[8]
// image: image = 2d 3x2 R UNSIGNED_INT32
// expect: out = 1 4 4 4  1 4 4 4  1 4 4 4  2 5 5 5  3 6 6 6  3 6 6 6  3 6 6 6  3 6 6 6
// run: reads global=8 local=8 image=uchar[6]:1,2,3,4,5,6 x=1 y=-2147483648 out=uint4[8]
// image: image = 2d 6x1 R UNSIGNED_INT8
// expect: out = 0x05040302 0x05040302 0x05040302 0x05040302  0x06060606 _ _ _  0x06060606 _ _ _
//   0x06060606 _ _ _  0x06060606 _ _ _  0x06060606 _ _ _  0x06060606 _ _ _  0x06060606 _ _ _
kernel void reads(read_only image2d_t image, int x, int y, global uint4 *out) {
    out[get_sub_group_local_id()] = intel_sub_group_block_read4(image, (int2)(x, y));
}

// The first two work-items and the second row miss the image, and one element straddles its edge.
// run: writes global=8 local=8 image=uchar[10] x=-4
// image: image = 2d 5x2 R UNSIGNED_INT8
// expect: image = 0 0 0 0 0  2 1 3 1 4
// run: writes global=8 local=8 image=uchar[10] x=2147483644
// image: image = 2d 5x2 R UNSIGNED_INT8
// expect: image = repeat 0
kernel void writes(write_only image2d_t image, int x) {
    ushort value = 0x100 + get_sub_group_local_id();
    intel_sub_group_block_write_us2(image, (int2)(x, 1), (ushort2)(value, 0xffff));
}

// This overload builds, as it does with clang's header, but may not change the image.
// run: writes_read_only global=8 local=8 image=uint[8] x=0
// image: image = 2d 8x1 R UNSIGNED_INT32
// fault: write to read-only memory
// run: writes_read_only global=8 local=8 image=uint[8] x=30
// image: image = 2d 8x1 R UNSIGNED_INT32
// fault: write to read-only memory
kernel void writes_read_only(read_only image2d_t image, int x) {
    intel_sub_group_block_write_ui(image, (int2)(x, 0), 7);
}
