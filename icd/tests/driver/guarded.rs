//! What a kernel's mistakes do with default settings.

use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::client::*;
use crate::process::alone;

/// Runs `body` as the one work-item of a kernel, and gives what `clFinish` says.
fn run(client: &Client, body: &str, [a, b]: [Handle; 2]) -> cl_int {
    let source = format!(
        "int get(global int *p, long i) {{ return p[i]; }}\nkernel void k(global int *a, global int *b) {{ {body} }}"
    );
    let kernel = client.kernel(&source);
    assert_eq!([set(kernel, 0, a), set(kernel, 1, b)], [CL_SUCCESS; 2]);
    client.launch(kernel, 1);
    client.launch(kernel, 1);
    call!(clFinish(client.queue))
}

#[test]
fn harmless_strays_keep_their_results() {
    let printed = alone(&[], || {
        let client = Client::new();
        let buffers @ [a, b] = [client.buffer(&[1; 64]), client.buffer(&[0; 4])];
        let body = "a[-1] = 5; a[64] = 6; b[0] = a[a[0] - 2] + a[63 + a[0]]; a[b - a + 1] = 7;
            local int tile[4]; tile[a[1] + 3] = 8; b[2] = ((volatile local int *)tile)[a[2] + 3];";
        assert_eq!(run(&client, body, buffers), CL_SUCCESS);
        assert_eq!(
            (client.read::<i32>(a), client.read::<i32>(b)),
            (vec![1; 64], vec![11, 7, 8, 0])
        );
    });
    assert!(printed.is_none_or(
        |text| text.contains("warning: write out of bounds") && !text.contains("error")
    ));
}

#[test]
fn a_far_read_gives_zero_and_is_named_once_with_its_callers() {
    let printed = alone(&[], || {
        let client = Client::new();
        let buffers = [client.buffer(&[1; 4]), client.buffer(&[9; 2])];
        assert_eq!(run(&client, "b[0] = get(a, 1L << 40); b[1] = get(a, 3);", buffers), CL_SUCCESS);
        assert_eq!(client.read::<i32>(buffers[1]), [0, 1]);
    });
    assert!(printed.is_none_or(|text| text.matches("read out of bounds").count() == 1
        && text.contains("called from <source>:2:")));
}

#[test]
fn a_dropped_write_or_a_null_pointer_fails_one_later_call() {
    alone(&[], || {
        let client = Client::new();
        for (body, a) in
            [("a[1L << 40] = 1; *b = 7;", client.buffer(&[0])), ("*b = *a + 7;", null_mut())]
        {
            let b = client.buffer(&[0]);
            assert_eq!(run(&client, body, [a, b]), CL_OUT_OF_RESOURCES);
            assert_eq!(client.read::<i32>(b), [7]);
        }
        let (kernel, mut value) = (client.kernel("kernel void k(global int *a) { *a = 1; }"), 0);
        assert_eq!(set(kernel, 0, null::<u8>()), CL_SUCCESS);
        client.launch(kernel, 1);
        let (from, to) = (client.buffer(&[3]), (&raw mut value).cast());
        let read = || {
            call!(clEnqueueReadBuffer(client.queue, from, CL_TRUE, 0, 4, to, 0, null(), null_mut()))
        };
        assert_eq!([read(), read(), value], [CL_OUT_OF_RESOURCES, CL_SUCCESS, 3]);
    });
}

#[test]
fn a_parent_and_any_shared_allocation_are_reached_in_silence() {
    let printed = alone(&[], || {
        let client = Client::new();
        let shared = call!(clSVMAlloc(client.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 0));
        let parent = client.buffer(&[[shared as u64; 16], [0; 16]]);
        let region = cl_buffer_region { origin: 128, size: 128 };
        let part = create!(clCreateSubBuffer(
            parent,
            0,
            CL_BUFFER_CREATE_TYPE_REGION,
            (&raw const region).cast()
        ));
        let body = "*(global int *)((global ulong *)a)[-16] = 4; a[-1] = 5;";
        assert_eq!(run(&client, body, [part.unwrap(), null_mut()]), CL_SUCCESS);
        // SAFETY: the allocation is fine-grained, and the launches have ended.
        assert_eq!((unsafe { *shared.cast::<i32>() }, client.read::<i32>(parent)[31]), (4, 5));
    });
    assert!(printed.is_none_or(|text| text.is_empty()));
}

#[test]
fn a_return_before_a_barrier_is_named_and_forgiven() {
    let printed = alone(&[], || {
        let client = Client::new();
        for last in ["0", "sub_group_any(0)"] {
            let source = format!(
                "kernel void k(global int *a) {{ int i = get_global_id(0); if (a[i]) return; barrier(CLK_LOCAL_MEM_FENCE); a[i] = 2 + {last}; }}"
            );
            let (kernel, a) =
                (client.kernel_with(&source, "-cl-std=CL3.0"), client.buffer(&[0, 1, 0]));
            assert_eq!(set(kernel, 0, a), CL_SUCCESS);
            client.launch(kernel, 3);
            assert_eq!(client.read::<i32>(a), [2, 1, 2]);
        }
    });
    assert!(printed.is_none_or(|text| text.matches("warning: divergent barrier").count() == 2));
}

#[test]
fn the_sanitizer_names_each_mistake_once_and_counts_them() {
    let printed = alone(&[("CRANECL_CHECK", "all")], || {
        let client = Client::new();
        let fresh = call!(clCreateBuffer(client.context, 0, 16, null_mut(), null_mut()));
        let (buffers, one) = ([fresh, client.buffer(&[0; 2])], [1]);
        ok!(clEnqueueWriteBuffer(
            client.queue,
            fresh,
            CL_TRUE,
            0,
            4,
            one.as_ptr().cast(),
            0,
            null(),
            null_mut()
        ));
        assert_eq!(run(&client, "a[1] = a[0];", buffers), CL_SUCCESS);
        assert_eq!(run(&client, "b[0] = a[1];\nb[1] = get(a, 2);", buffers), CL_SUCCESS);
        assert_eq!(client.read::<i32>(buffers[1])[0], 1);
    });
    assert!(printed.is_none_or(|text| text.matches("uninitialized value").count() == 1
        && text.contains("--> <source>:3:")
        && text.ends_with("cranecl: found 1 uninitialized read\n")));
}
