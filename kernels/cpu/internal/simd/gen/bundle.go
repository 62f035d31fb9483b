package main

// A processor's queue holds too few instructions to overlap several long chains that come one after another,
// such as exponentials. So loops down a column take a bundle of rows in step.

// bundle is a vector from each of some neighbouring rows. Any other Vec is shared by the rows.
type bundle []Vec

// bundler is a Machine that does each step for every row of a bundle. The Index of a Mem is the distance between its rows.
type bundler struct {
	Machine
	rows int
}

func ofRow(v Vec, row int) Vec {
	if b, ok := v.(bundle); ok {
		return b[row]
	}
	return v
}

func (b bundler) each(step func(row int) Vec) Vec {
	var results bundle
	for row := range b.rows {
		results = append(results, step(row))
	}
	return results
}

func (b bundler) place(m Mem, row int) Mem {
	if m.Scale = row; row == 3 { // No address has that scale.
		m.Base, m.Scale = b.Var(m.Base), 2
		b.Inc(m.Base, m.Index)
	}
	return m
}

func (b bundler) Load(m Mem) Vec {
	return b.each(func(r int) Vec { return b.Machine.Load(b.place(m, r)) })
}

func (b bundler) Copy(v Vec) Vec {
	return b.each(func(r int) Vec { return b.Machine.Copy(ofRow(v, r)) })
}

func (b bundler) Round(v Vec) Vec {
	return b.each(func(r int) Vec { return b.Machine.Round(ofRow(v, r)) })
}

func (b bundler) Do(op Op, x, y Vec) Vec {
	return b.each(func(r int) Vec { return b.Machine.Do(op, ofRow(x, r), ofRow(y, r)) })
}

func (b bundler) MulAdd(x, y, z Vec) Vec {
	return b.each(func(r int) Vec { return b.Machine.MulAdd(ofRow(x, r), ofRow(y, r), ofRow(z, r)) })
}

func (b bundler) Update(op Op, dst, y Vec) {
	for r := range b.rows {
		b.Machine.Update(op, ofRow(dst, r), ofRow(y, r))
	}
}

func (b bundler) AddProduct(dst, x, y Vec) {
	for r := range b.rows {
		b.Machine.AddProduct(ofRow(dst, r), ofRow(x, r), ofRow(y, r))
	}
}

func (b bundler) StoreLimited(m Mem, v Vec) {
	for r := range b.rows {
		b.Machine.StoreLimited(b.place(m, r), ofRow(v, r))
	}
}

func (b bundler) Prefetch(m Mem) {
	for r := range b.rows {
		b.Machine.Prefetch(b.place(m, r))
	}
}
