//! Every terminal, and every collection that one can fill.

use std::borrow::Cow;
use std::collections::*;
use std::ffi::{OsStr, OsString};
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::Arc;

use super::lib::iter::Either;
use super::lib::prelude::*;
use crate::Records;

/// Checks that each type can be collected from, or extended by, each of its listed items.
macro_rules! targets {
    ($trait:ident: $($target:ty: $($item:ty),*;)*) => {{
        fn check<C: $trait<T>, T: Send>() {}
        $($(check::<$target, $item>();)*)*
    }};
}

pub fn run() -> Records {
    let mut records = Records::new();
    let base = || (1..6).into_par_iter();
    let below_four = |i| if i < 4 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let (mut left, mut right) = (vec![9], vec![9]);
    record! { records;
        base().for_each::<_>(drop);
        base().for_each_with::<_, u8>(0, |_, _| {});
        base().for_each_init::<_, _, Rc<u8>>(Rc::default, |_, _| {});
        base().try_for_each::<_, ControlFlow<()>>(below_four);
        base().try_for_each_with::<_, u8, Option<()>>(0, |_, _| Some(()));
        base().try_for_each_init::<_, _, u8, Result<(), u8>>(|| 0, |k, _| Err(*k));
        base().count();
        base().reduce::<_, _>(|| 0, i32::max);
        base().reduce_with::<_>(i32::max);
        base().map(Some).try_reduce::<i32, _, _>(|| 0, i32::checked_add);
        base().map(Some).try_reduce_with::<i32, _>(i32::checked_add);
        (base().sum::<i32>(), base().product::<i32>(), base().min(), base().max());
        (base().min_by::<_>(i32::cmp), base().min_by_key::<i32, _>(|i| i % 2));
        (base().max_by::<_>(i32::cmp), base().max_by_key::<i32, _>(|i| i % 2));
        (base().find_any::<_>(|i| *i == 2), base().find_map_any::<_, i32>(|i| (i == 2).then_some(7)));
        (base().find_first::<_>(|i| *i > 2), base().find_map_first::<_, i32>(Some));
        (base().find_last::<_>(|i| *i > 2), base().find_map_last::<_, i32>(Some));
        (base().any::<_>(i32::is_negative), base().all::<_>(i32::is_positive));
        base().position_any::<_>(|i| i == 2);
        (base().position_first::<_>(i32::is_positive), base().position_last::<_>(i32::is_positive));
        (base().cmp::<_>(1..3), base().partial_cmp::<_>(1..9), base().eq::<_>(1..6), base().ne::<_>(1..6));
        (base().lt::<_>(1..6), base().le::<_>(1..6), base().gt::<_>(1..3), base().ge::<_>(2..3));
        base().zip(0..3).unzip::<i32, i32, Vec<_>, BTreeSet<_>>();
        base().partition::<Vec<_>, VecDeque<_>, _>(|i| *i > 2);
        base().partition_map::<Vec<_>, Vec<_>, _, i32, i32>(Either::Left);
        base().collect_vec_list().into_iter().flatten().collect::<Vec<_>>();
        (base().collect_into_vec(&mut left), &left);
        (base().zip(0..3).unzip_into_vecs::<i32, i32>(&mut left, &mut right), &left, &right);
        (left.par_extend(&right), &left, Vec::from_par_iter(0..2));
    }

    targets! { FromParallelIterator:
        (): ();
        String: char, &char, &str, String, Box<str>, Cow<'_, str>;
        Box<str>: char, &char, &str, String, Box<str>, Cow<'_, str>;
        OsString: OsString, &OsStr, Cow<'_, OsStr>;
        Cow<'_, str>: char;
        Cow<'_, [u8]>: u8;
        (Vec<u8>, String): (u8, char), Either<u8, char>;
        Option<Vec<u8>>: Option<u8>;
        Result<Vec<u8>, char>: Result<u8, char>;
        BTreeMap<u8, char>: (u8, char);
        HashMap<u8, char, foldhash::fast::RandomState>: (u8, char);
        Box<[u8]>: u8; Rc<[u8]>: u8; Arc<[u8]>: u8; Vec<u8>: u8; VecDeque<u8>: u8;
        BinaryHeap<u8>: u8; LinkedList<u8>: u8; BTreeSet<u8>: u8; HashSet<u8>: u8;
    }
    targets! { ParallelExtend:
        (): ();
        String: char, &char, &str, String, Box<str>, Cow<'_, str>;
        OsString: OsString, &OsStr, Cow<'_, OsStr>;
        (Vec<u8>, String): (u8, char), Either<u8, char>;
        Either<Vec<char>, String>: char;
        BTreeMap<u8, char>: (u8, char), (&u8, &char);
        HashMap<u8, char>: (u8, char), (&u8, &char);
        Vec<u8>: u8, &u8; VecDeque<u8>: u8, &u8; BinaryHeap<u8>: u8, &u8;
        LinkedList<u8>: u8, &u8; BTreeSet<u8>: u8, &u8; HashSet<u8>: u8, &u8;
    }
    records
}
