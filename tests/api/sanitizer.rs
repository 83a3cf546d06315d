//! Races and uninitialized values. In each kernel, `/*!*/` marks the lines that a finding must show.

use std::sync::{Arc, Mutex};

use cranecl::{NdRange, Settings, Source};

/// Runs 4 groups of 16, on buffers of zeros, and tests that exactly the marked lines are named.
#[track_caller]
fn judge(body: &str, words: &str) {
    let source = format!(
        "typedef struct {{ char c; int i; }} Padded; typedef union {{ char c; int i; }} Either;
        void put(int *p, int x) {{ *p = x; }} int first(int a, int b) {{ return a; }}
        kernel void k(global int *a, global int *b, local int *s) {{
        local int t[16]; int l = get_local_id(0), i = get_global_id(0), g = get_group_id(0);
        global atomic_int *flag = (global atomic_int *)(b + 255); volatile global int *v = b + 255;
        #define L CLK_LOCAL_MEM_FENCE
        #define G CLK_GLOBAL_MEM_FENCE
        {body} }}"
    );
    let kernel =
        Source::new(&source).options("-cl-std=CL3.0 -w").build().unwrap().kernel("k").unwrap();
    let marked: Vec<u32> =
        (1..).zip(source.lines()).filter(|it| it.1.contains("/*!*/")).map(|it| it.0).collect();
    let mut reports = Vec::new();
    for settings in [
        Settings::new().threads(1),
        Settings::new().threads(3),
        Settings::new().width(1),
        Settings::new().interpret(true),
    ] {
        let found = Arc::new(Mutex::new(Vec::new()));
        let sink = found.clone();
        let settings = settings.sanitize(move |it| sink.lock().unwrap().push(it.clone()));
        let args = (&mut [0; 256], &mut [0; 256], cranecl::Arg::local::<i32>(16));
        kernel.launch_with(NdRange::new([64]).local([16]), args, &settings).unwrap();
        let found = found.lock().unwrap();
        let mut lines: Vec<_> = found.iter().flat_map(|it| it.lines().map(|it| it.1)).collect();
        lines.sort();
        lines.dedup();
        let text: String = found.iter().map(|it| format!("{it}\n")).collect();
        assert!(lines == marked && text.contains(words), "{body}\n{text}");
        reports.push(text);
    }
    assert!(reports[0] == reports[1] || body.contains("while"), "{body}");
}

#[test]
fn a_race_names_both_work_items_the_object_and_the_cure() {
    judge("s[l] = 0; barrier(L); s[l] = i + 1; /*!*/\n b[i] = s[15 - l]; /*!*/", "of `s`");
    judge(
        "if (i == 3) a[7] = 1; /*!*/\n if (i == 40) b[0] = a[7]; /*!*/",
        "work-item 40 reads offset 28 of `a`",
    );
    judge(
        "a[i] = 1 + i; /*!*/\n barrier(L);\n b[i] = a[i ^ 1]; /*!*/",
        "lacks CLK_GLOBAL_MEM_FENCE",
    );
    judge("a[i] = 1 + i; barrier(G); b[i] = a[i ^ 1];", "");
    judge("atomic_inc(a); /*!*/\n if (i == 63) b[0] = *a; /*!*/", "atomically writes");
    judge("a[i] = 1 + i; /*!*/\n work_group_any(1);\n b[i] = a[i ^ 1]; /*!*/", "put barrier(");
}

#[test]
fn lockstep_orders_nothing() {
    let exchange =
        |wait: &str| format!("volatile local int *p = t; p[l] = 0; barrier(L);\n p[l] = i; {wait}");
    judge(
        &(exchange("/*!*/") + "\n b[i] = p[l ^ 1] + get_sub_group_id(); /*!*/"),
        "sub_group_barrier",
    );
    judge(&(exchange("sub_group_barrier(L);") + "\n b[i] = p[l ^ 1];"), "");
    judge(&(exchange("sub_group_barrier(L); /*!*/") + "\n b[i] = p[l ^ 8]; /*!*/"), "put barrier(");
}

#[test]
fn same_values_neighbouring_bytes_and_retry_loops_are_no_races() {
    judge("a[0] = 7; ((global char *)b)[i] = i; ((global uchar3 *)b)[64 + i] = (uchar3)i;", "");
    judge("((global short *)a)[0] = 0x0707; if (i == 9) ((global char *)a)[1] = 7;", "");
    judge(
        "int seen = *v, old; do seen = atomic_cmpxchg(v, old = seen, seen + 3); while (seen != old);",
        "",
    );
    judge(
        "atomic_fetch_add((global atomic_float *)a, 1.0f); b[i] = work_group_reduce_add(i) + work_group_scan_inclusive_add(i);",
        "",
    );
}

#[test]
fn locks_and_flags_need_their_fences() {
    let lock = |fence: &str, mark: &str| {
        format!(
            "if (l < 2) {{ while (atomic_cmpxchg(v, 0, 1)); {fence}\n a[0]++; {mark}\n {fence} atomic_xchg(v, 0); }}"
        )
    };
    judge(&lock("mem_fence(G);", ""), "");
    judge(&lock("mem_fence(G);", "").replace("atomic_xchg(v, 0)", "*v = 0"), "");
    judge(&lock("", "/*!*/"), "race");
    judge(&lock("mem_fence(L);", "/*!*/"), "race");
    let last = |order: &str, scope: &str, mark: &str| {
        format!(
            "a[i] = i; {mark}\n barrier(G);
            if (l == 0) t[0] = atomic_fetch_add_explicit(flag, 1, memory_order_{order}, memory_scope_{scope});
            barrier(L | G);\n if (t[0] == 3) b[l] = a[l] + a[32 + l]; {mark}"
        )
    };
    judge(&last("acq_rel", "device", ""), "");
    judge(&last("relaxed", "device", "/*!*/"), "race");
    judge(&last("release", "device", "/*!*/"), "race");
    judge(
        "atomic_fetch_add_explicit(flag, 1, memory_order_relaxed, memory_scope_work_group); /*!*/",
        "memory_scope_device",
    );
    // Each group passes on what it has learnt from the one before.
    judge(
        "if (l == 0) { while (atomic_load((global atomic_int *)b + g) < g); a[g + 1] = a[g] + a[g / 2]; atomic_store((global atomic_int *)b + g + 1, g + 1); }",
        "",
    );
    judge(
        "if (i == 0) { atomic_store(flag, 1);\n a[0] = 1; } /*!*/\n if (i == 20) { while (!atomic_load(flag));\n b[0] = a[0]; } /*!*/",
        "race",
    );
}

#[test]
fn a_copy_has_to_be_awaited() {
    let copy = "t[l] = 0; barrier(L);\n event_t e = async_work_group_copy(t, a + 16 * g, 16, 0);";
    judge(&format!("{copy} wait_group_events(1, &e);\n b[i] = t[15 - l];"), "");
    judge(
        &format!("{copy} /*!*/\n barrier(L); b[i] = t[l]; /*!*/\n wait_group_events(1, &e);"),
        "call wait_group_events",
    );
    judge(
        "t[l] = i; /*!*/\n event_t e = async_work_group_copy(a + 16 * g, t, 16, 0); /*!*/\n wait_group_events(1, &e);",
        "an asynchronous copy",
    );
}

#[test]
fn an_undefined_value_is_named_where_it_matters() {
    judge(
        "int x; /*!*/\n if (l) x = 1;\n b[i] = x + 1; /*!*/",
        "work-item 0 writes to global memory an undefined value",
    );
    judge("int x; /*!*/\n if (l) put(&x, 1);\n if (x * 3 > 5) b[i] = 1; /*!*/", "branches on");
    judge(
        "int x[4]; x[l & 1] = 0;\n int y = x[1]; /*!*/\n b[i] = a[y & 7]; /*!*/",
        "computes an address",
    );
    judge("if (l < 8) s[l] = 1; barrier(L);\n b[i] = s[15 - l]; /*!*/", "from `s`");
    judge("if (g == 0) t[l] = 1;\n b[i] = t[l]; /*!*/", "work-item 16");
    judge("atomic_inc(t); barrier(L);\n if (l == 0) b[g] = t[0]; /*!*/", "from `t`");
    judge("Padded p; p.c = 1;\n ((global Padded *)b)[i] = p; /*!*/", "from `p`");
    judge(
        "local int *p = t, *q = s; t[l] = 1; for (int n = 0; n <= a[0]; n++) { local int *r = p; p = q; q = r; }\n b[i] = p[l]; /*!*/",
        "uninitialized",
    );
    judge("float4 x; /*!*/\n x.xyz = 1;\n b[i] = sin(x).w; /*!*/", "has not been set");
}

#[test]
fn copying_or_dropping_an_undefined_value_is_no_use() {
    judge(
        "Padded p; p.c = 1; p.i = 2; ((global Padded *)b)[i] = p; Either e; e.c = 1; ((global Either *)a)[i] = e;",
        "",
    );
    judge("int x, y = x + 1; t[l] = y; b[i] = first(1, x) + (l > 99 ? x : 2) + (l > 99 && x);", "");
    judge("int x; x = x & ~0xff | 5; b[i] = x & 0xff; float4 f; f.xy = 1; a[i] = exp(f).y;", "");
    judge("int x[2], *p[2] = {x, x + 1}; *p[l & 1] = 1; b[i] = x[l & 1];", "");
    judge(
        "int x; if (l == 0) x = 4; b[i] = work_group_broadcast(x, 0); if (l == 8) x = 1; a[i] = sub_group_broadcast(x, 0);",
        "",
    );
}
