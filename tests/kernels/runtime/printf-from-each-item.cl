// Each call's text stays whole, and only active work-items print.
// run: odd global=6
// prints: item 1 has 0.50
// prints: item 3 has 1.50
// prints: item 5 has 2.50
kernel void odd(void) {
    int i = get_global_id(0);
    if (i & 1)
        printf("item %d has %.2f\n", i, i * 0.5f);
}
