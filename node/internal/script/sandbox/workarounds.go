package sandbox

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/yuin/gopher-lua/ast"
)

// The rewrites here avoid faults of gopher-lua v1.1.2. A test compares random programs with Redis's Lua.

// miscompiled reports whether gopher-lua may get an assignment wrong. It assigns as it evaluates,
// so that "a, b = b, a" makes both b, and "a = f() and b" leaves a as it was if f returns nil.
func miscompiled(s *ast.AssignStmt) bool {
	switch value := s.Rhs[0].(type) {
	case *ast.LogicalOpExpr, *ast.Comma3Expr:
		return true
	case *ast.FuncCallExpr:
		if value.AdjustRet { // it would be called in the place of a parameter, over the locals
			return true
		}
	}
	return len(s.Lhs)+len(s.Rhs) > 2
}

// throughLocals evaluates all that an assignment needs into new locals, and then assigns them one by one.
func throughLocals(s *ast.AssignStmt) ast.Stmt {
	locals := at(s, &ast.LocalAssignStmt{})
	local := func() ast.Expr {
		name := "(" + strconv.Itoa(len(locals.Names)) + ")"
		locals.Names = append(locals.Names, name)
		return at(s, &ast.IdentExpr{Value: name})
	}
	for _, target := range s.Lhs {
		if field, ok := target.(*ast.AttrGetExpr); ok {
			locals.Exprs = append(locals.Exprs, field.Object, field.Key)
			field.Object, field.Key = local(), local()
		}
	}
	locals.Exprs = append(locals.Exprs, s.Rhs...)
	block := at(s, &ast.DoBlockStmt{Stmts: []ast.Stmt{locals}})
	for _, target := range s.Lhs {
		block.Stmts = append(block.Stmts, at(s, &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{local()}}))
	}
	slices.Reverse(block.Stmts[1:]) // Lua's order
	return block
}

// loopBound adds 0, because Lua takes a string such as ARGV[1] for a bound and gopher-lua does not.
func loopBound(e ast.Expr) ast.Expr {
	if _, isNumber := e.(*ast.NumberExpr); isNumber || e == nil {
		return e
	}
	return at(e, &ast.ArithmeticOpExpr{Operator: "+", Lhs: e, Rhs: at(e, &ast.NumberExpr{Value: "0"})})
}

// loopBody rewrites a loop's body, and starts it with "local x". If it started with a jump, as
// for break or "if false", gopher-lua would send the jump back to it astray.
//
// A body that makes functions also gets "if false then x = function() return x end end". Unless a
// local of the body itself is captured, gopher-lua's break leaves those of inner blocks open.
func (r *rewriter) loopBody(loop ast.Stmt, body []ast.Stmt) []ast.Stmt {
	const name = "(loop)"
	before := r.functions
	r.block(body)
	start := []ast.Stmt{at(loop, &ast.LocalAssignStmt{Names: []string{name}})}
	if x := []ast.Expr{at(loop, &ast.IdentExpr{Value: name})}; r.functions > before {
		capture := at(loop, &ast.FunctionExpr{ParList: new(ast.ParList), Stmts: []ast.Stmt{at(loop, &ast.ReturnStmt{Exprs: x})}})
		assign := at(loop, &ast.AssignStmt{Lhs: x, Rhs: []ast.Expr{capture}})
		start = append(start, at(loop, &ast.IfStmt{Condition: at(loop, new(ast.FalseExpr)), Then: []ast.Stmt{assign}}))
	}
	return append(start, body...)
}

// oneValue puts an expression in parentheses.
func oneValue(e ast.Expr) {
	switch e := e.(type) {
	case *ast.FuncCallExpr:
		e.AdjustRet = true
	case *ast.Comma3Expr:
		e.AdjustRet = true
	}
}

func givesSeveral(e ast.Expr) bool {
	call, isCall := e.(*ast.FuncCallExpr)
	rest, isRest := e.(*ast.Comma3Expr)
	return isCall && !call.AdjustRet || isRest && !rest.AdjustRet
}

// gopher-lua stores a constructor's items in batches, and can number only so many.
const itemBatch, maxBatches = 50, 511

// constructor keeps a field with a key, or a last item of several values, from following a full
// batch, which gopher-lua would then store again. It takes a call for an item even after a key.
func constructor(t *ast.TableExpr) {
	var keyed, items []*ast.Field
	for i, field := range t.Fields {
		if field.Key != nil || i < len(t.Fields)-1 {
			oneValue(field.Value)
		}
		if field.Key != nil {
			keyed = append(keyed, field)
		} else {
			items = append(items, field)
		}
	}
	n := len(items)
	if n > itemBatch*maxBatches {
		panic(fmt.Sprintf("%d: constructor has more than %d items", t.Line(), itemBatch*maxBatches))
	}
	if n > 1 && n%itemBatch == 1 && givesSeveral(items[n-1].Value) {
		all := at(t, &ast.IdentExpr{Value: passName})
		items[n-2].Value, items = at(t, &ast.FuncCallExpr{Func: all, Args: []ast.Expr{items[n-2].Value, items[n-1].Value}}), items[:n-1]
	}
	if n >= itemBatch {
		t.Fields = append(keyed, items...)
	}
}
