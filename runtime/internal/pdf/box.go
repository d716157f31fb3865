package pdf

import "github.com/klippa-app/go-pdfium/structs"

// A box is a rectangle on a page. Unlike in a PDF, top is less than bottom.
type box struct{ left, top, right, bottom float32 }

func boxOf(r structs.FPDF_FS_RECTF) box {
	return box{min(r.Left, r.Right), -max(r.Top, r.Bottom), max(r.Left, r.Right), -min(r.Top, r.Bottom)}
}

func (b box) width() float32  { return b.right - b.left }
func (b box) height() float32 { return b.bottom - b.top }
func (b box) middle() float32 { return (b.top + b.bottom) / 2 }

func (b box) union(o box) box {
	return box{min(b.left, o.left), min(b.top, o.top), max(b.right, o.right), max(b.bottom, o.bottom)}
}

// sharesColumn reports whether one box is at least partly over the other.
func (b box) sharesColumn(o box) bool { return b.left < o.right && o.left < b.right }

// sharesRow reports whether the middle of either box is level with the other.
func (b box) sharesRow(o box) bool {
	return b.top <= o.middle() && o.middle() <= b.bottom || o.top <= b.middle() && b.middle() <= o.bottom
}

func (b box) touches(o box) bool {
	return b.left <= o.right && o.left <= b.right && b.top <= o.bottom && o.top <= b.bottom
}
