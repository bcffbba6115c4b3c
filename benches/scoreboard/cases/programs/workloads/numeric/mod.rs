//! Floating-point and image kernels.

use super::lib;

pub mod blur;
pub mod conjugate_gradient;
pub mod equalization;
pub mod fft;
pub mod heat;
pub mod k_means;
pub mod logistic_regression;
pub mod mandelbrot;
pub mod matrix_product;
pub mod monte_carlo;
pub mod n_body;
pub mod nearest_neighbours;
pub mod ray_tracer;
