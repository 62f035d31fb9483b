package formula

import "github.com/mote/mote/kernels/lanes"

// scaledTerm has the parts of a [scaled] for each element.
type scaledTerm struct{ factor, power *term }

// rescaler writes terms again in scaled numbers.
type rescaler struct {
	binder
	done map[*term]scaledTerm
}

// unpack makes a function of scaled numbers one of their parts, and returns those of the args.
func unpack(f func(s scaler, x ...scaled) value, args []scaledTerm) (laneFunction, []*term) {
	var parts []*term
	for _, arg := range args {
		parts = append(parts, arg.factor, arg.power)
	}
	return func(b *builder, parts ...value) value {
		x := make([]scaled, len(args))
		for i := range x {
			x[i] = scaled{parts[2*i], parts[2*i+1]}
		}
		return f(scaler{b}, x...)
	}, parts
}

func (r *rescaler) each(f func(s scaler, x ...scaled) value, args ...scaledTerm) *term {
	op, parts := unpack(f, args)
	shape, _ := common(parts)
	return r.add(&term{kind: applyTerm, shape: shape, args: parts, op: op})
}

func (r *rescaler) both(f func(s scaler, x ...scaled) scaled, args ...scaledTerm) scaledTerm {
	return scaledTerm{
		r.each(func(s scaler, x ...scaled) value { return f(s, x...).factor }, args...),
		r.each(func(s scaler, x ...scaled) value { return f(s, x...).power }, args...),
	}
}

func (r *rescaler) tidy(factor, power *term) scaledTerm {
	return r.both(func(s scaler, x ...scaled) scaled { return s.tidy(x[0].factor, x[0].power) }, scaledTerm{factor, power})
}

func (r *rescaler) plain(t *term) *term {
	if len(t.args) == 0 {
		return t
	}
	return r.each(func(s scaler, x ...scaled) value { return s.plain(x[0]) }, r.scaled(t))
}

func (r *rescaler) scaled(t *term) scaledTerm {
	if _, ok := r.done[t]; !ok {
		r.done[t] = r.rewrite(t)
	}
	return r.done[t]
}

func (r *rescaler) rewrite(t *term) scaledTerm {
	if len(t.args) == 0 {
		return r.tidy(t, number(0))
	}
	var args []scaledTerm
	for _, arg := range t.args {
		args = append(args, r.scaled(arg))
	}
	switch f := scaledOperations[t.name]; {
	case r.err != nil:
		return args[0]
	case f != nil:
		return r.both(f, args...)
	case t.kind == pickTerm:
		return scaledTerm{r.pick(args[0].factor, t.shape, t.indices), r.pick(args[0].power, t.shape, t.indices)}
	case t.kind == choiceTerm:
		test := r.plain(t.args[0])
		return scaledTerm{r.choice(test, args[1].factor, args[2].factor), r.choice(test, args[1].power, args[2].power)}
	case t.kind == sumTerm:
		power := r.fold("fmax", r.each(func(s scaler, x ...scaled) value { return s.rank(x[0]) }, args[0]))
		factors := r.each(func(s scaler, x ...scaled) value { return s.factorAt(x[0], x[1].power) }, args[0], scaledTerm{number(1), power})
		return r.tidy(r.sum(factors), power)
	}
	same := *t
	same.args = nil
	for _, arg := range t.args {
		same.args = append(same.args, r.plain(arg))
	}
	return r.tidy(r.add(&same), number(0))
}

// EvalScaled is a slower [Expression.Eval] in which the parts of sums, products, powers and exponentials may be
// past the range of a float64, so that exp(x) * exp(-x^2) is 0 far out, and not ∞ × 0. It is not to be differentiated.
func (e *Expression) EvalScaled(b *lanes.Builder, x lanes.Array) lanes.Value {
	r := rescaler{newBinder(&faults{}, nil), map[*term]scaledTerm{}}
	root := r.plain(e.root)
	if r.checkStorage([]*term{root}); r.err != nil { // it is too large to write out again
		return e.Eval(b, x)
	}
	return (&Expression{root: root}).Eval(b, x)
}
