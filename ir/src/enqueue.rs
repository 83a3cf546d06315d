//! What a kernel asks of the runtime about device queues. Each request is a host call.

macro_rules! requests {
    ($($(#[$doc:meta])* $request:ident $name:literal,)*) => {
        /// A host call of device-side enqueue. Its words are `I64`s, and its text names a block's kernel.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs, reason = "the plain ones are the builtins of their names")]
        pub enum Request {
            $($(#[$doc])* $request,)*
        }

        impl Request {
            /// The name of the host call.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$request => $name,)*
                }
            }

            /// The request that a host call stands for, if it stands for one.
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$request),)*
                    _ => None,
                }
            }
        }
    };
}

requests! {
    /// A queue, flags, a list, whether an event is wanted, a range, and the block's words.
    Enqueue "device.enqueue",
    /// A queue, a list, and whether an event is wanted.
    Marker "device.marker",
    /// A list of events and one more. Gives the longer list.
    WaitFor "device.wait_for",
    DefaultQueue "device.default_queue",
    CreateUserEvent "device.create_user_event",
    RetainEvent "device.retain_event",
    ReleaseEvent "device.release_event",
    IsValidEvent "device.is_valid_event",
    SetUserEventStatus "device.set_user_event_status",
    CaptureProfile "device.capture_profile",
    WorkGroupSize "device.work_group_size",
    PreferredMultiple "device.preferred_multiple",
    SubGroupCount "device.sub_group_count",
    MaxSubGroupSize "device.max_sub_group_size",
    MostSubGroups "device.most_sub_groups",
    LocalSizeForSubGroups "device.local_size_for_sub_groups",
}
