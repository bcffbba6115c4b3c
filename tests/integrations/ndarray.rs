use ndarray::{Array, Array2, Array3, ArrayRef3, ArrayViewMut3, Axis, Slice, Zip, arr0, array};
use parlin::prelude::*;
use proptest::prelude::*;

use crate::{check, common};

/// An array of distinct numbers, and a way to look at it.
#[derive(Clone, Debug)]
struct Case {
    array: Array3<u32>,
    /// For each axis, how many indices to leave out, and a step that may be negative.
    slices: [(usize, isize); 3],
    axes: Vec<usize>,
}

impl Case {
    fn view(&mut self) -> ArrayViewMut3<'_, u32> {
        let mut view = self.array.view_mut();
        view.slice_each_axis_inplace(|axis| {
            let (skipped, step) = self.slices[axis.axis.index()];
            Slice::from(skipped.min(axis.len)..).step_by(step)
        });
        view.permuted_axes([self.axes[0], self.axes[1], self.axes[2]])
    }
}

fn generate_cases() -> impl Strategy<Value = Case> {
    let len = || prop_oneof![1 => 0..2_usize, 6 => 2..16_usize];
    let slice = || (0..2_usize, prop::sample::select(&[1, 1, -1, 2, -3][..]));
    let slices = prop_oneof![Just([(0, 1); 3]), [slice(), slice(), slice()]];
    let axes = prop_oneof![Just(vec![0, 1, 2]), Just(vec![0, 1, 2]).prop_shuffle()];
    ([len(), len(), len()], slices, axes).prop_map(|(shape, slices, axes)| {
        let array = Array::from_iter(0..shape.iter().product::<usize>() as u32);
        Case { array: array.into_shape_with_order(shape).unwrap(), slices, axes }
    })
}

/// Checks that both change the whole array alike, outside the view too.
#[track_caller]
fn check_change(
    case: &Case,
    parallel: impl Fn(ArrayViewMut3<'_, u32>) + Sync,
    sequential: impl Fn(ArrayViewMut3<'_, u32>),
) {
    let mut expected = case.clone();
    sequential(expected.view());
    common::at_each_thread_count(|| {
        let mut changed = case.clone();
        parallel(changed.view());
        assert_eq!(changed.array, expected.array);
    });
}

/// Checks a mutable source of subviews, by adding its number to each.
macro_rules! check_subviews {
    ($case:expr, $($method:tt)*) => {
        check_change(
            $case,
            |mut v| v.$($method)*.into_par_iter().enumerate().for_each(|(i, mut part)| part += i as u32 + 1),
            |mut v| v.$($method)*.into_iter().enumerate().for_each(|(i, mut part)| part += i as u32 + 1),
        )
    };
}

proptest! {
    #![proptest_config(common::create_seeded_config(48))]

    #[test]
    fn elements_come_in_logical_order(mut case in generate_cases()) {
        let view = case.view();
        let (by_ref, dynamic): (&ArrayRef3<_>, _) = (&view, view.view().into_dyn());
        check(|| view.par_iter(), &view);
        check(|| by_ref.par_iter(), &view);
        check(|| dynamic.par_iter(), &view);
        check_change(
            &case,
            |mut view| view.par_iter_mut().zip(0..u32::MAX).for_each(|(x, i)| *x = *x * 3 + i),
            |mut view| view.iter_mut().zip(0..).for_each(|(x, i)| *x = *x * 3 + i),
        );
    }

    #[test]
    fn subviews_come_in_logical_order(mut case in generate_cases(), axis in 0..3_usize, size in 1..4_usize) {
        let (view, axis, shape) = (case.view(), Axis(axis), (size, 1, 2));
        check(|| view.axis_iter(axis).into_par_iter(), view.axis_iter(axis));
        check(|| view.axis_chunks_iter(axis, size).into_par_iter(), view.axis_chunks_iter(axis, size));
        check(|| view.lanes(axis).into_par_iter(), view.lanes(axis));
        check(|| view.windows(shape).into_par_iter(), view.windows(shape));
        check_subviews!(&case, axis_iter_mut(axis));
        check_subviews!(&case, axis_chunks_iter_mut(axis, size));
        check_subviews!(&case, lanes_mut(axis));
    }

    #[test]
    fn exact_chunks_come_in_logical_order(mut case in generate_cases(), size in 1..4_usize) {
        // On a reversed axis, ndarray's own `exact_chunks` overflows in a debug build.
        case.slices = case.slices.map(|(skipped, step)| (skipped, step.abs()));
        let (view, shape) = (case.view(), (size, 1, 2));
        check(|| view.exact_chunks(shape).into_par_iter(), view.exact_chunks(shape));
        check_subviews!(&case, exact_chunks_mut(shape));
    }

    #[test]
    fn loops_reach_each_element_once(case in generate_cases()) {
        let next = |x| 2 * x + 1;
        check_change(&case, |mut view| view.par_mapv_inplace(next), |mut view| view.mapv_inplace(next));
        let mix = |(i, j, k), x: &mut u32| *x += (1 + i + 20 * j + 400 * k) as u32;
        check_change(
            &case,
            |view| Zip::indexed(view).par_for_each(mix),
            |view| Zip::indexed(view).for_each(mix),
        );
        check_change(
            &case,
            |view| Zip::from(&view.to_owned()).par_map_assign_into(view, |x| next(*x)),
            |mut view| view.mapv_inplace(next),
        );
    }
}

#[test]
fn scalars_broadcasts_and_begun_iterators_are_sources() {
    let (mut scalar, row) = (arr0(7), array![1, 2, 3]);
    Zip::from(&mut scalar).par_for_each(|x| *x += 1);
    check(|| scalar.par_iter(), [&8]);
    let repeated = row.broadcast((40, 3)).unwrap();
    check(|| repeated.into_par_iter(), repeated);
    let mut columns = repeated.axis_iter(Axis(1));
    columns.next();
    check(|| columns.clone().into_par_iter(), columns.clone());
}

#[test]
fn a_shared_array_is_copied_before_it_is_changed() {
    let original = array![1, 2, 3].into_shared();
    let (mut first, mut second) = (original.clone(), original.clone());
    first.par_iter_mut().for_each(|x| *x += 1);
    second.par_mapv_inplace(|x| x + 2);
    assert_eq!([original, first, second], [array![1, 2, 3], array![2, 3, 4], array![3, 4, 5]]);
}

#[test]
fn a_float_sum_has_the_same_bits_in_every_layout() {
    let mut random = fastrand::Rng::with_seed(1);
    let grid =
        Array2::from_shape_simple_fn((131, 77), || random.f32() * 1e3_f32.powi(random.i32(-2..2)));
    let expected: f32 = Vec::from_iter(grid.t()).into_par_iter().sum();
    common::at_each_thread_count(|| {
        assert_eq!(grid.t().par_iter().sum::<f32>().to_bits(), expected.to_bits());
        assert_eq!(
            grid.t().as_standard_layout().par_iter().sum::<f32>().to_bits(),
            expected.to_bits()
        );
    });
}
