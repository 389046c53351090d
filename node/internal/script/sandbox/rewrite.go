package sandbox

import (
	"fmt"
	"strconv"

	"github.com/yuin/gopher-lua/ast"
)

// The functions that rewritten code calls, under names that no source text can spell. passName returns its arguments.
const concatName, lengthName, moduloName, passName, countName = "(..)", "(#)", "(%)", "(...)", "(count)"

var operatorNames = []string{concatName, lengthName, moduloName, passName, countName}

const (
	// maxTreeDepth bounds the compiler's recursion. A chain of + or elseif is as deep as it is long.
	maxTreeDepth = 1000
	// maxConstantWork bounds the compiler's time, since it searches a list for every constant.
	maxConstantWork = 100_000_000
	// maxOperands keeps the call for a chain of .. within a function's registers.
	maxOperands = 32
)

// rewriter prepares a syntax tree for the compiler. It replaces the operators that gopher-lua
// gets wrong or does not bound, and panics with "line: problem" for a tree that is too large.
type rewriter struct {
	machine   *Machine
	depth     int
	constants map[string]struct{} // of the function that it is in
	usesRest  bool                // that function has "..." in its body
	work      int
	functions int // that it has passed
}

func (r *rewriter) enter(node ast.PositionHolder) {
	r.machine.Step()
	if r.depth++; r.depth > maxTreeDepth {
		panic(fmt.Sprintf("%d: chunk has too many syntax levels", node.Line()))
	}
}

func (r *rewriter) constant(node ast.PositionHolder, text string) {
	r.constants[text] = struct{}{}
	if r.work += len(r.constants); r.work > maxConstantWork {
		panic(fmt.Sprintf("%d: constant table overflow", node.Line()))
	}
}

func (r *rewriter) block(statements []ast.Stmt) {
	for i, s := range statements {
		r.enter(s)
		r.statement(s)
		if assignment, ok := s.(*ast.AssignStmt); ok && miscompiled(assignment) {
			statements[i] = throughLocals(assignment)
		}
		r.depth--
	}
}

func (r *rewriter) statement(s ast.Stmt) {
	switch s := s.(type) {
	case *ast.AssignStmt:
		r.list(s.Lhs)
		r.list(s.Rhs)
	case *ast.LocalAssignStmt:
		r.list(s.Exprs)
	case *ast.FuncCallStmt:
		r.each(&s.Expr)
	case *ast.DoBlockStmt:
		r.block(s.Stmts)
	case *ast.WhileStmt:
		r.each(&s.Condition)
		s.Stmts = r.loopBody(s, s.Stmts)
	case *ast.RepeatStmt:
		r.each(&s.Condition)
		s.Stmts = r.loopBody(s, s.Stmts)
	case *ast.IfStmt:
		r.each(&s.Condition)
		r.block(s.Then)
		r.block(s.Else)
	case *ast.NumberForStmt:
		r.each(&s.Init, &s.Limit, &s.Step)
		s.Init, s.Limit, s.Step = loopBound(s.Init), loopBound(s.Limit), loopBound(s.Step)
		s.Stmts = r.loopBody(s, s.Stmts)
	case *ast.GenericForStmt:
		r.list(s.Exprs)
		s.Stmts = r.loopBody(s, s.Stmts)
	case *ast.FuncDefStmt:
		r.each(&s.Name.Func, &s.Name.Receiver)
		r.expression(s.Func)
	case *ast.ReturnStmt:
		r.list(s.Exprs)
	case *ast.GotoStmt, *ast.LabelStmt:
		panic(fmt.Sprintf("%d: Lua 5.1 has no goto", s.Line()))
	}
}

func (r *rewriter) list(expressions []ast.Expr) {
	for i := range expressions {
		r.each(&expressions[i])
	}
}

func (r *rewriter) each(places ...*ast.Expr) {
	for _, place := range places {
		if *place != nil {
			r.enter(*place)
			*place = r.expression(*place)
			r.depth--
		}
	}
}

func (r *rewriter) expression(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.NumberExpr:
		f, ok := ParseNumber(e.Value)
		if !ok {
			panic(fmt.Sprintf("%d: malformed number near '%.80s'", e.Line(), e.Value))
		}
		e.Value = strconv.FormatFloat(f, 'e', -1, 64) // gopher-lua reads 0010 as octal
		r.constant(e, e.Value)
	case *ast.StringExpr:
		r.constant(e, e.Value)
	case *ast.IdentExpr:
		r.constant(e, e.Value)
	case *ast.AttrGetExpr:
		r.each(&e.Object, &e.Key)
	case *ast.TableExpr:
		for _, field := range e.Fields {
			r.each(&field.Key, &field.Value)
		}
		constructor(e)
	case *ast.FuncCallExpr:
		r.constant(e, e.Method)
		r.each(&e.Func, &e.Receiver)
		r.list(e.Args)
	case *ast.LogicalOpExpr:
		r.each(&e.Lhs, &e.Rhs)
	case *ast.RelationalOpExpr:
		r.each(&e.Lhs, &e.Rhs)
	case *ast.ArithmeticOpExpr:
		if e.Operator == "%" {
			return r.call(e, moduloName, []ast.Expr{e.Lhs, e.Rhs})
		}
		r.each(&e.Lhs, &e.Rhs)
	case *ast.UnaryMinusOpExpr:
		r.each(&e.Expr)
	case *ast.UnaryNotOpExpr:
		r.each(&e.Expr)
	case *ast.UnaryLenOpExpr:
		return r.call(e, lengthName, []ast.Expr{e.Expr})
	case *ast.StringConcatOpExpr:
		return r.call(e, concatName, operandsOf(e))
	case *ast.FunctionExpr:
		r.functions++
		constants, usesRest := r.constants, r.usesRest
		r.constants, r.usesRest = map[string]struct{}{}, false
		if r.block(e.Stmts); r.usesRest {
			e.Stmts = append([]ast.Stmt{countArguments(e)}, e.Stmts...)
		}
		r.constants, r.usesRest = constants, usesRest
	case *ast.Comma3Expr:
		r.usesRest = true
	}
	return e
}

// countArguments is the call of checkArgumentCount that starts a function which uses "...".
func countArguments(f *ast.FunctionExpr) ast.Stmt {
	call := &ast.FuncCallExpr{Func: at(f, &ast.IdentExpr{Value: countName}), Args: []ast.Expr{at(f, new(ast.Comma3Expr))}}
	return at(f, &ast.FuncCallStmt{Expr: at(f, call)})
}

func operandsOf(chain *ast.StringConcatOpExpr) (operands []ast.Expr) {
	for {
		operands = append(operands, chain.Lhs)
		rest, more := chain.Rhs.(*ast.StringConcatOpExpr)
		if !more || len(operands) == maxOperands {
			return append(operands, chain.Rhs)
		}
		chain = rest
	}
}

// call makes an operator a call in which each operand, and the result, is one value.
func (r *rewriter) call(operator ast.Expr, name string, operands []ast.Expr) ast.Expr {
	r.list(operands)
	oneValue(operands[len(operands)-1])
	return at(operator, &ast.FuncCallExpr{Func: at(operator, &ast.IdentExpr{Value: name}), Args: operands, AdjustRet: true})
}

// at gives a new node the position of an old one.
func at[Node ast.PositionHolder](old ast.PositionHolder, node Node) Node {
	node.SetLine(old.Line())
	node.SetLastLine(old.LastLine())
	return node
}
