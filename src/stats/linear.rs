//! Solving and inverting the symmetric, positive definite matrices of a regression.

use ndarray::{Array1, Array2, ArrayView2, s};

/// The inverse, by halves and their Schur complement, so that nearly all the work is matrix
/// products. `None` if the matrix is singular, or so nearly that only rounding hides it.
pub(super) fn inverse(matrix: &Array2<f64>) -> Option<Array2<f64>> {
    let least_pivots = matrix.diag().mapv(|whole| 1e-9 * whole.max(1.0));
    invert(matrix.view(), least_pivots.as_slice()?)
}

fn invert(matrix: ArrayView2<f64>, least_pivots: &[f64]) -> Option<Array2<f64>> {
    let size = matrix.nrows();
    if size < 2 {
        let is_regular = matrix.iter().zip(least_pivots).all(|(pivot, least)| pivot >= least);
        return is_regular.then(|| matrix.mapv(f64::recip));
    }
    let half = size / 2;
    let (corner, rest) = (matrix.slice(s![..half, half..]), matrix.slice(s![half.., half..]));
    let first = invert(matrix.slice(s![..half, ..half]), &least_pivots[..half])?;
    let solved = first.dot(&corner);
    let second = invert((&rest - &corner.t().dot(&solved)).view(), &least_pivots[half..])?;
    let mixed = -solved.dot(&second);

    let mut whole = Array2::zeros((size, size));
    whole.slice_mut(s![..half, ..half]).assign(&(first - mixed.dot(&solved.t())));
    whole.slice_mut(s![..half, half..]).assign(&mixed);
    whole.slice_mut(s![half.., ..half]).assign(&mixed.t());
    whole.slice_mut(s![half.., half..]).assign(&second);
    Some(whole)
}

/// The x with A·x = `target`, by conjugate gradients (Hestenes and Stiefel, 1952) scaled by A's
/// `diagonal`. A is given by `times`, its product with a vector, so a sparse one stays cheap.
pub(super) fn solve(
    times: impl Fn(&Array1<f64>) -> Array1<f64>,
    diagonal: &Array1<f64>,
    target: &Array1<f64>,
) -> Array1<f64> {
    let (mut x, mut residual) = (Array1::zeros(target.len()), target.clone());
    let mut direction = &residual / diagonal;
    let mut error = residual.dot(&direction);
    let tolerance = 1e-20 * error;
    // Without rounding it would end after as many steps as there are unknowns.
    for _ in 0..4 * target.len() {
        let image = times(&direction);
        let curvature = direction.dot(&image);
        if error <= tolerance || curvature <= 0.0 || curvature.is_nan() {
            break;
        }
        x.scaled_add(error / curvature, &direction);
        residual.scaled_add(-error / curvature, &image);
        let scaled = &residual / diagonal;
        let next_error = residual.dot(&scaled);
        direction = scaled + direction * (next_error / error);
        error = next_error;
    }
    x
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn both_methods_undo_a_matrix_and_a_singular_one_has_no_inverse() {
        let matrix = array![[4.0, -1.0, 0.5], [-1.0, 3.0, -1.0], [0.5, -1.0, 2.0]];
        let is_zero = |gap: &f64| gap.abs() < 1e-9;
        assert!(
            (inverse(&matrix).unwrap().dot(&matrix) - Array2::<f64>::eye(3)).iter().all(is_zero)
        );
        let x = array![1.0, -2.0, 3.0];
        let found = solve(|v| matrix.dot(v), &matrix.diag().to_owned(), &matrix.dot(&x));
        assert!((found - x).iter().all(is_zero));
        assert_eq!(inverse(&array![[0.1, 0.3], [0.3, 0.9]]), None);
    }
}
