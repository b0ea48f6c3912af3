# Prints, in PDB format, the heavy atoms of an alpha helix, built from typical bond lengths (angstrom) and angles
# (degrees). Usage: awk -v sequence="LYS ALA ..." -f peptide.awk

function cross(u, v, w,    d) {
    for (d = 0; d < 3; d++)
        w[d] = u[(d + 1) % 3] * v[(d + 2) % 3] - u[(d + 2) % 3] * v[(d + 1) % 3]
}

function normalise(u,    d, size) {
    size = sqrt(u[0] ^ 2 + u[1] ^ 2 + u[2] ^ 2)
    for (d = 0; d < 3; d++)
        u[d] /= size
}

# Puts `atom` at a distance from c, with the given angle b-c-atom and dihedral a-b-c-atom.
function place(atom, a, b, c, distance, angle, dihedral,    d, ab, bc, normal, side) {
    for (d = 0; d < 3; d++) {
        ab[d] = x[b, d] - x[a, d]
        bc[d] = x[c, d] - x[b, d]
    }
    normalise(bc)
    cross(ab, bc, normal)
    normalise(normal)
    cross(normal, bc, side)
    angle *= degree
    dihedral *= degree
    for (d = 0; d < 3; d++)
        x[atom, d] = x[c, d] + distance * (sin(angle) * (cos(dihedral) * side[d] + sin(dihedral) * normal[d]) \
                                           - cos(angle) * bc[d])
}

# Each comma-separated row holds the arguments of place(). A name that starts with "-" is of the previous residue.
function build(r, rows,    row, count, n, f) {
    count = split(rows, row, ",")
    for (n = 1; n <= count; n++) {
        split(row[n], f, " ")
        place(f[1], f[2], f[3], f[4], f[5], f[6], f[7])
        printf "ATOM  %5d  %-3s %3s A%4d    %8.3f%8.3f%8.3f\n", ++serial, f[1], residue[r], r,
               x[f[1], 0], x[f[1], 1], x[f[1], 2]
    }
}

BEGIN {
    degree = atan2(0, -1) / 180
    backbone = "N -N -CA -C 1.33 116 -47, CA -CA -C N 1.46 122 180, C -C N CA 1.52 111 -57, O N CA C 1.23 121 133"
    beta = "CB C N CA 1.53 110 -122"
    gamma = beta ", CG N CA CB 1.52 113 -65"
    side_chain["GLY"] = ""
    side_chain["ALA"] = beta
    side_chain["SER"] = beta ", OG N CA CB 1.42 111 -65"
    side_chain["ASP"] = gamma ", OD1 CA CB CG 1.25 118 -30, OD2 CA CB CG 1.25 118 150"
    side_chain["LEU"] = gamma ", CD1 CA CB CG 1.52 111 175, CD2 CA CB CG 1.52 111 -63"
    side_chain["LYS"] = gamma ", CD CA CB CG 1.52 111 180, CE CB CG CD 1.52 111 180, NZ CG CD CE 1.49 112 180"
    side_chain["PHE"] = gamma ", CD1 CA CB CG 1.39 120 100, CD2 CA CB CG 1.39 120 -80, CE1 CB CG CD1 1.39 120 180," \
                              "CE2 CB CG CD2 1.39 120 180, CZ CG CD1 CE1 1.39 120 0"

    # Three points off a line stand in for a residue before the first.
    x["-N", 1] = x["-C", 0] = 1.5
    residues = split(sequence, residue, " ")
    for (r = 1; r <= residues; r++) {
        build(r, backbone)
        build(r, side_chain[residue[r]])
        for (d = 0; d < 3; d++) {
            x["-N", d] = x["N", d]
            x["-CA", d] = x["CA", d]
            x["-C", d] = x["C", d]
        }
    }
    build(residues, "OXT N CA C 1.25 117 -47")
}
