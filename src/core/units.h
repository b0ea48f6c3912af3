// Halyard's units are nm, ps, u, e, K, kJ/mol and bar. Angles are in radians.
#pragma once

#define PI 3.14159265358979323846
#define COULOMB_CONSTANT 138.935458       // kJ/mol nm/e^2
#define BOLTZMANN 0.00831446262           // kJ/mol/K
#define KG_PER_M3_PER_DENSITY 1.66053907  // 1 u/nm^3 in kg/m^3
#define BAR_PER_ENERGY_DENSITY 16.6053907 // 1 kJ/mol/nm^3 in bar
