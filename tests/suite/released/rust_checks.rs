//! Macros that fail to compile unless a type has the given fields or traits.

use std::marker::PhantomData;

/// Unlike a `let` with a type, this allows no coercion.
pub fn type_of<T>(_: &T) -> PhantomData<T> {
    PhantomData
}

/// Each struct has at least these public fields, of exactly these types.
macro_rules! has_fields {
    ($($name:ty { $($field:tt: $field_type:ty),* $(,)? })*) => {$(
        const _: fn(&$name) = |value| {
            $(let _: std::marker::PhantomData<$field_type> = super::rust_checks::type_of(&value.$field);)*
        };
    )*};
}

/// Each type meets the bounds.
macro_rules! implements {
    ([$($bounds:tt)*] for $($name:ty),* $(,)?) => {
        const _: () = {
            const fn check<T: $($bounds)*>() {}
            $(check::<$name>();)*
        };
    };
}

pub(super) use {has_fields, implements};
