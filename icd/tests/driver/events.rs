//! The order of commands, and what their events tell.

use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::client::*;

const FAILED_WAIT: cl_int = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

#[test]
fn commands_run_though_nobody_waits_or_flushes() {
    let client = Client::new();
    let buffer = client.buffer(&[0u32]);
    // The pauses let the worker be found awake, napping and asleep.
    for pause in [0, 0, 200, 5000, 0] {
        std::thread::sleep(std::time::Duration::from_micros(pause));
        assert_eq!(watch(client.store(buffer, 1, &[]), CL_COMPLETE).next(), CL_COMPLETE);
    }
}

#[test]
fn an_in_order_queue_waits_behind_a_user_event() {
    let client = Client::new();
    let (buffer, gate) = (client.buffer(&[0u32]), client.user_event());
    let (first, second) = (client.store(buffer, 1, &[gate]), client.store(buffer, 2, &[]));
    let (running, ended) = (watch(second, CL_RUNNING), watch(second, CL_COMPLETE));
    ok!(clFlush(client.queue));
    assert!(status(first) > CL_RUNNING && status(second) > CL_RUNNING);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!((running.next(), ended.next()), (CL_RUNNING, CL_COMPLETE));
    assert_eq!(client.read::<u32>(buffer), [2]);
    assert_eq!(call!(clSetUserEventStatus(gate, CL_COMPLETE)), CL_INVALID_OPERATION);
    assert_eq!(call!(clSetUserEventStatus(first, CL_COMPLETE)), CL_INVALID_EVENT);
}

#[test]
fn an_out_of_order_queue_overtakes_up_to_a_barrier() {
    let client = Client::with_modes(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let (buffer, gate, mut marker) = (client.buffer(&[0u32]), client.user_event(), null_mut());
    client.store(buffer, 1, &[gate]);
    ok!(clEnqueueMarkerWithWaitList(client.queue, 0, null(), &mut marker));
    let overtaker = client.store(buffer, 2, &[]);
    ok!(clEnqueueBarrierWithWaitList(client.queue, 0, null(), null_mut()));
    let last = client.store(buffer, 3, &[]);
    ok!(clWaitForEvents(1, &overtaker));
    assert!(status(marker) > CL_RUNNING && status(last) > CL_RUNNING);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    ok!(clFinish(client.queue));
    assert_eq!((status(marker), status(last)), (CL_COMPLETE, CL_COMPLETE));
    assert_eq!(client.read::<u32>(buffer), [3]);
}

#[test]
fn a_failure_reaches_only_the_commands_that_wait_for_it() {
    let client = Client::new();
    let (buffer, gate) = (client.buffer(&[7u32]), client.user_event());
    let direct = client.store(buffer, 1, &[gate]);
    let indirect = client.store(buffer, 2, &[direct]);
    let heard = watch(indirect, CL_RUNNING);
    ok!(clSetUserEventStatus(gate, -1000));
    assert_eq!(call!(clWaitForEvents(1, &indirect)), FAILED_WAIT);
    assert_eq!((status(gate), status(direct), heard.next()), (-1000, FAILED_WAIT, FAILED_WAIT));
    assert_eq!(client.read::<u32>(buffer), [7]);
}

#[test]
fn a_long_chain_crosses_between_queues() {
    let first = Client::new();
    let queue = create!(clCreateCommandQueue(first.context, first.device, 0)).unwrap();
    let (buffer, gate) = (first.buffer(&[0u32]), first.user_event());
    let clients = [Client { queue, ..first }, first];
    let last = (1..=2000).fold(gate, |last, n| clients[n as usize % 2].store(buffer, n, &[last]));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    ok!(clWaitForEvents(1, &last));
    assert_eq!(clients[1].read::<u32>(buffer), [2000]);
}

#[test]
fn threads_share_a_queue() {
    let Client { device, context, queue } = Client::new();
    let handles = [device, context, queue].map(|handle| handle as usize);
    std::thread::scope(|scope| {
        for seed in 0..4 {
            scope.spawn(move || {
                let [device, context, queue] = handles.map(|handle| handle as Handle);
                let client = Client { device, context, queue };
                let (buffer, mut random) = (client.buffer(&[0u32]), fastrand::Rng::with_seed(seed));
                for value in 0..2000 {
                    let event = client.store(buffer, value, &[]);
                    match random.u8(..5) {
                        0 => ok!(clFlush(queue)),
                        1 => ok!(clFinish(queue)),
                        2 => ok!(clWaitForEvents(1, &event)),
                        3 => assert_eq!(client.read::<u32>(buffer), [value]),
                        _ => {}
                    }
                    ok!(clReleaseEvent(event));
                }
            });
        }
    });
}

#[test]
fn profiling_times_are_in_order_on_the_hosts_clock() {
    let client = Client::with_modes(CL_QUEUE_PROFILING_ENABLE);
    let (buffer, gate, mut before, mut after) = (client.buffer(&[0u32]), client.user_event(), 0, 0);
    ok!(clGetHostTimer(client.device, &mut before));
    let event = client.store(buffer, 1, &[gate]);
    let early =
        call!(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 0, null_mut(), &mut 0));
    assert_eq!(early, CL_PROFILING_INFO_NOT_AVAILABLE);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    ok!(clFinish(client.queue));
    ok!(clGetHostTimer(client.device, &mut after));
    let names = CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE;
    let times = names.map(|name| query!(u64, clGetEventProfilingInfo(event, name))[0]);
    assert!([before].into_iter().chain(times).chain([after]).is_sorted());
}

#[test]
fn a_wait_list_is_checked() {
    let Client { queue, .. } = Client::new();
    for (count, list) in [(1, null()), (0, &raw const queue), (1, &raw const queue)] {
        let code = call!(clEnqueueMarkerWithWaitList(queue, count, list, null_mut()));
        assert_eq!(code, CL_INVALID_EVENT_WAIT_LIST);
    }
}
