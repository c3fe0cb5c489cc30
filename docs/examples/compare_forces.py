"""Plots why CO-SNE separates clusters more than hyperbolic t-SNE: its repulsion is stronger."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import SymLogNorm
from scipy import stats

figure, (density_ax, *force_axes) = plt.subplots(1, 3, figsize=(12, 3.8), layout="constrained")
distances = np.linspace(0, 3, 301)
densities = {
    "input (normal)": stats.norm(),
    "hyperbolic t-SNE (t)": stats.t(1),
    "CO-SNE (Cauchy)": stats.cauchy(scale=0.1),
}
for name, distribution in densities.items():
    density_ax.plot(distances, distribution.pdf(distances), label=name)
density_ax.set(title="similarity kernels", xlabel="distance", ylabel="density")
density_ax.legend()

# The force on a pair at distance d is (4 / gamma²) (p - q) w d, with w = 1 / (1 + d² / gamma²).
# The densities approximate p and q. A positive force is attractive.
input_distance, output_distance = np.meshgrid(distances, distances)
gammas = {"hyperbolic t-SNE": 1, "CO-SNE": 0.1}
for ax, (name, gamma) in zip(force_axes, gammas.items(), strict=True):
    p, q = stats.norm.pdf(input_distance), stats.cauchy.pdf(output_distance, scale=gamma)
    force = 4 * (p - q) * output_distance / (gamma**2 + output_distance**2)
    norm = SymLogNorm(0.1, vmin=-50, vmax=50)
    mesh = ax.pcolormesh(input_distance, output_distance, force, cmap="RdBu", norm=norm)
    ax.set(title=name, xlabel="distance in the input", ylabel="distance in the embedding")
    print(f"{name}: the strongest repulsion is {-force.min():.2f}")
figure.colorbar(mesh, ax=force_axes, label="repulsion (red) to attraction (blue)")
figure.savefig("forces.png")
