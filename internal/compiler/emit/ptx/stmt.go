package ptx

import (
	"fmt"

	"github.com/accel/accel/internal/compiler/ssa"
)

func (p *printer) block(block *ssa.Block) {
	for _, v := range block.Values {
		p.statement(v)
	}
}

func (p *printer) statement(v *ssa.Value) {
	switch v.Op {
	case ssa.Input:
		p.registers[v.ID] = p.input(v)
	case ssa.Load, ssa.Store:
		p.access(v)
	case ssa.LoadPack:
		p.loadPack(v)
	case ssa.Unpack:
		p.registers[v.ID] = p.packs[v.Args[0]][v.Aux]
	case ssa.StorePack:
		p.storePack(v)
	case ssa.Atomic:
		p.registers[v.ID] = p.atomic(v)
	case ssa.Clear:
		p.clear(v.Array)
	case ssa.Check:
		p.check(v)
	case ssa.Shuffle:
		p.registers[v.ID] = p.op(ssa.I32, "shfl.sync.idx.b32", p.operand(v.Args[0]), p.operand(v.Args[1]), "31", "0xffffffff")
	case ssa.Barrier:
		p.line("bar.sync 0")
	case ssa.Stop:
		p.jump(p.onStop)
	case ssa.Try:
		p.try(v)
	case ssa.If:
		p.branch(v)
	case ssa.For, ssa.Loop:
		p.loop(v)
	default:
		p.registers[v.ID] = p.operation(v)
	}
}

func (p *printer) check(v *ssa.Value) {
	sound := p.label()
	p.jumpIf(p.operand(v.Args[0]), sound)
	p.setFault(fmt.Sprint(v.Aux), p.operand(v.Args[1]), p.operand(v.Args[2]))
	p.jump(p.onFault)
	p.place(sound)
}

func (p *printer) setFault(parts ...string) {
	for i, part := range parts {
		p.move(ssa.I64, p.fault[i], part)
	}
}

func (p *printer) try(v *ssa.Value) {
	body := v.Blocks[0]
	if !body.Has(ssa.Check) {
		p.block(body)
		p.registers[v.ID] = p.op(ssa.Bool, "mov.pred", "0")
		return
	}
	outer := p.onFault
	p.onFault = p.label()
	p.setFault("0", "0", "0") // as they are, but now they are not live between phases
	p.block(body)
	p.place(p.onFault)
	p.onFault = outer
	p.registers[v.ID] = p.op(ssa.Bool, "setp.ne.s64", p.fault[0], "0")
}

// newRegisters gives each of some values one, which is assigned later.
func (p *printer) newRegisters(values []*ssa.Value) {
	for _, v := range values {
		p.registers[v.ID] = p.register(v.Type)
	}
}

// assign moves some values to the registers of others, all at once.
func (p *printer) assign(to, from []*ssa.Value) {
	sources := p.operands(from)
	for i, v := range from {
		if v.Op == ssa.Param {
			sources[i] = p.op(v.Type, "mov."+bits(v.Type), sources[i])
		}
	}
	for i, v := range to {
		p.move(v.Type, p.registers[v.ID], sources[i])
	}
}

func (p *printer) branch(v *ssa.Value) {
	yes, no := v.Blocks[0], v.Blocks[1]
	p.newRegisters(v.Results)
	end := p.label()
	p.jumpUnless(p.operand(v.Args[0]), end)
	p.block(yes)
	p.assign(v.Results, yes.Yields)
	if len(no.Values)+len(no.Yields) > 0 {
		otherwise := end
		end = p.label()
		p.jump(end)
		p.place(otherwise)
		p.block(no)
		p.assign(v.Results, no.Yields)
	}
	p.place(end)
}

// loop writes a For or a Loop. The register of each value that it carries is also that of the result.
func (p *printer) loop(v *ssa.Value) {
	head, body := v.Blocks[0], v.Blocks[len(v.Blocks)-1]
	initial, params, next := v.Carried()
	p.newRegisters(head.Params)
	p.assign(params, initial)
	for i, result := range v.Results {
		p.registers[result.ID] = p.registers[params[i].ID]
	}

	top, end := p.label(), p.label()
	if v.Op == ssa.Loop {
		p.place(top)
		p.block(head)
		p.jumpUnless(p.operand(head.Yields[0]), end)
		p.block(body)
		p.assign(params, next)
	} else {
		rounds, counter := ssa.CounterOf(v), head.Params[0]
		p.move(counter.Type, p.operand(counter), p.operand(rounds.Start))
		p.place(top)
		p.jumpUnless(p.op(ssa.Bool, "setp.lt."+signed(counter.Type), p.operand(counter), p.operand(rounds.Limit)), end)
		p.block(body)
		p.assign(params, next)
		p.line("add.%s %s, %[2]s, %s", signed(counter.Type), p.operand(counter), p.operand(rounds.Step))
	}
	p.jump(top)
	p.place(end)
}
