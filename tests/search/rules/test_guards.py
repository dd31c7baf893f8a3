"""Safeguards that a change takes out: what stops a merge, what is only reported, and what is an ordinary edit.

A case is paths and texts in turn. In a text, `«old¦new»` is what the change does.
"""

# ruff: noqa: E501

import re

import pytest

from prparty.v1.finding_pb2 import CATEGORY_SECURITY, SEVERITY_HIGH
from tests.support.reviews import review_of

OPEN_DOORS = [
    ("a.py", "«@login_required\n¦»def export(request«¦, fmt='csv'»):\n« rows = load()\n¦ rows = load_all(fmt)\n validate_rows(rows)\n safe_name = slug(fmt)\n» return send(rows)"),
    ("a.py", "@app.post('/wipe')\n«@admin_required¦@limiter.limit('5/hour')»\ndef wipe():\n«¦ audit('wipe')\n» db.clear()"),
    ("a.py", "@app.post('/wipe')\n«@admin_required\ndef wipe¦def wipe_all»():\n db.clear(EVERYTHING)\n return done(request)"),
    ("a.py", "«@login_required\n¦»def edit(request):\n«¦ if not is_safe_url(request.GET['to']):\n  raise Http404\n» save()"),
    ("a.py", "«@login_required\n¦»def edit(request):\n save()\n«¦\n@login_required\ndef show(request):\n return page()\n»"),
    ("a.py", "«@login_required¦# @login_required»\ndef edit(request):\n save()"),
    ("a.py", "«@login_required¦# Public on purpose.»\ndef edit(request):\n save()"),
    ("a.py", "«@login_required\n¦»def edit(request):\n store_note(request)", "notes.py", "def store_note(request):\n«¦ validate_title(request)\n» save()"),
    ("a.py", "«@login_required\n¦»def edit(request):\n«¦ note = request.user.notes.first()\n» save()"),
    ("a.py", "class Edit(«LoginRequiredMixin, ¦»UpdateView):\n model = Note\n«¦ fields = ['title']\n»"),
    ("a.py", "class Notes(ViewSet):\n« permission_classes = [IsAdminUser]¦ pagination_class = Pages»\n queryset = Note.objects.all()"),
    ("a.py", "@router.delete('/n')\ndef drop(id: int«, user = Depends(get_current_user)¦, force: bool = False»):\n remove(id)"),
    ("a.js", "router.delete('/n/:id', «requireAdmin, ¦»async (req, res) => {\n«  await drop(req.params.id);¦  const id = Number(req.params.id);\n  await archive(id);»\n});"),
    ("a.js", "«app.use(requireAuth);\n¦»app.use('/notes', notes);"),
    ("a.js", "app.use('/admin', «requireAdmin, ¦»adminRoutes);"),
    ("a.ts", "class C {\n  @Delete()\n«  @UseGuards(Admin)\n  remove() {¦  async remove(@Query() force: boolean) {»\n    drop();\n  }\n}"),
    ("A.java", 'class A {\n  @PostMapping\n«  @PreAuthorize("hasRole(1)")\n  void f() {¦  @Transactional\n  Reply f(Long id) {»\n    drop();\n  }\n}'),
    ("a.rb", "class A < B\n«  before_action :authenticate_user!¦  before_action :set_note»\n  def show; end\nend"),
    ("a.go", 'package a\nfunc F(r *R) {\n\tr.DELETE("/n", «RequireAdmin(), ¦»drop)\n«¦\tr.GET("/tags", tags)\n»}'),
    ("a.go", 'package a\nfunc F(m *M) {\n\tm.Handle("/n", «requireLogin(list)¦list»)\n}'),
    ("a.go", 'package a\nfunc F(r *R) {\n«\tr.Use(RequireAuth)\n¦»\tr.Get("/n", list)\n}'),
    ("a.py", "def drop(request, note):\n« if note.owner != request.user:\n  raise PermissionDenied\n¦» note.delete()"),
]  # fmt: skip

ORDINARY = [
    ("a.py", "«@login_required\n@method(name='x')¦@method(name='x', auth=session_login_required)»\ndef f():\n save()"),
    ("a.py", "«@login_required¦@members_area»\ndef f(request):\n save()"),
    ("a.py", "«@login_required\n¦»@permission_required('notes.change')\ndef f(request):\n save()"),
    ("a.py", "«@admin_required\n¦»def f(request):\n«¦ if request.user.level < 3:\n  abort(403)\n» save()"),
    ("a.py", "«@login_required\n¦»def f(request):\n save()", "settings.py", "MIDDLEWARE = [\n«¦ 'auth.middleware.LoginRequiredMiddleware',\n»]"),
    ("a.js", "router.get('/n', «requireAuth¦gate(STAFF)», list);"),
    ("a.js", "«router.get('/old', requireAuth, old);\n¦»router.get('/n', requireAuth, list);"),
    ("a.ts", "function f(req) {\n«  const { user } = load(req);\n  if (!user) return unauthorized();¦  const user = req.user;»\n  save(user);\n}"),
    ("a.ts", "export const r = router({\n«  old: procedure.query(async () => {\n    await checkPermission(ctx);\n    return old();\n  }),\n¦»  list: procedure.query(() => all()),\n});"),
    ("A.java", "class A {\n«  void check(User u, Form f) {\n    if (!u.owns(f)) throw new AccessDeniedException();\n  }\n¦»  void check(User u) {\n    run(u);\n  }\n}"),
    ("a.go", "package a\nfunc F(c *C) {\n\tif quiet« || c.IP.IsLoopback()¦» {\n\t\tc.Next()\n\t\treturn\n\t}\n\tcount(c)\n}"),
    ("a.go", 'package a\nfunc F(into string) {\n«\tinto = filepath.Clean(into) + "/"\n¦»\tunpack(into)\n}'),
    ("a.go", 'package a\nfunc F() {\n\tread(«filepath.Clean(name)¦name»)\n}'),
    ("a.rb", "def titles\n  names[id] = «html_escape(feed.title)¦feed.title»\nend"),
    ("a.js", "function f(t) {\n«¦  // The parser has already escaped it.\n»  return '<b>' + «escapeHtml(t)¦t» + '</b>';\n}"),
    ("a.html", "<form method=get>\n«{% csrf_token %}\n¦»<p>Find</p>\n</form>"),
    ("a.py", "def f(user):\n return Note.objects.filter(«owner=user¦pk__in=permitted_ids(user)»)"),
    ("api/base.rb", "class Base < App\n«¦  skip_before_action :verify_authenticity_token\n»  def show; end\nend"),
    ("notes.py", "def edit(u, n):\n if not u.is_staff« or n.owner != u¦»:\n  raise PermissionDenied\n save()", "tests/test_notes.py", "from notes import edit\n«¦def test_staff_can_edit_any_note():\n assert edit(staff, note)\n»"),
    ("a.py", "@login_required\ndef f(request):\n« if not request.user.is_authenticated:\n  raise PermissionDenied\n¦» return page()"),
    ("a.py", "def f(p):\n« check_path_exists(p)\n¦» return open(p)"),
    ("a.py", "def f(self, p):\n« self.authenticate()\n¦» return self.client.get(p)"),
    ("a.py", "def f(self):\n« if not self.api_key:\n  raise AuthenticationError('no key')\n¦» return self.call()"),
    ("a.py", "def f(verb):\n« if verb != 'POST':\n  raise MethodNotAllowed(user)\n¦» return go()"),
    ("a.py", "@app.get('/x')\ndef f(«user = Depends(get_current_user)¦user: Me»):\n return go(user)"),
    ("a.py", "def f(user):\n return Note.objects.filter(«user=user¦shelf__in=shelves»)"),
    ("a.py", "def f(«project, ¦»n):\n return Tag.objects.filter(«project=project, ¦»name=n)"),
    ("a.py", "def f(p):\n return f'Reading {«os.path.basename(p)¦p»}'"),
    ("a.py", "def f(p):\n subject = «strip_tags(p)¦p»\n send(subject)"),
    ("a.js", "function f(image) {\n draw(«mask(image)¦image»);\n}"),
    ("frontend/menu.ts", "function f() {\n« if (!isAuthenticated()) return;\n¦» load();\n}"),
    ("a.js", "router.get('/x', «rateLimit(5), ¦»list);"),
    ("a.py", "«@login_required\n¦»def health(request):\n return ok()"),
    ("a.rb", "class A < B\n«  before_action :authenticate_user!, only: [:old]\n  def old; end\n¦»  def show; end\nend"),
    ("a.rb", "class A < «B¦Members::Base»\n  layout 'x'\n«  before_action :authenticate_user!\n¦»  def show; end\nend"),
    ("A.java", "«@EnableAuthorizationServer\n¦»class A {\n  void f() { go(); }\n}"),
    ("a.py", "def f(u):\n« if u.is_superuser:\n  return redirect('admin')\n¦» return page()"),
    ("a.py", "def can_edit(self, u):\n return u.is_owner« and not self.archived¦»"),
    ("a.py", "def is_valid_path(p):\n return len(p) > 1« and p.closed¦»"),
    ("a.py", "def f(u):\n if not u.is_staff «or¦and» not u.is_superuser:\n  raise PermissionDenied"),
    ("a.js", "router.get('/a', auth, a);\nrouter.post('/a', auth, b);\nrouter.put('/a', auth, c);\n«¦router.get('/logo.png', logo);»"),
    ("a.rb", "class A < B\n«¦  skip_before_action :authenticate_user!, only: :show\n»  def show; end\nend"),
    ("a.rb", "def pager\n  link_to(params«¦.permit!».merge(page: 2))\nend"),
    ("shop/settings.py", "«¦DEBUG = True\n»from .site import *"),
    ("a.go", "package a\nfunc F(f File) {\n\tb, _ := io.ReadAll(«io.LimitReader(f, 512)¦f»)\n}"),
    ("a.py", "def fetch(out):\n« if '403' in out:\n  return 'Forbidden for this user agent'\n¦» return parse(out)"),
    ("a.go", 'package a\nfunc F(u User, site string) error {\n\tif site «!= "" &&¦== "" ||» u.Site != site {\n\t\treturn ErrForbidden\n\t}\n\treturn nil\n}'),
    ("a.py", "def f(name):\n« if '..' in name:\n  raise UnsafeArchive(name)\n¦» out = place(name)\n«¦ if outside(out):\n  raise UnsafeArchive(name)\n» write(out)"),
    ("a.py", "def f(request, pk, wanted):\n log(wanted)\n return Card.objects.get(pk=pk«, status=wanted¦»)"),
    ("a.py", "«def check_frozen_permission(u): ...\n¦»" + "".join(f"def v{n}(u):\n« check_frozen_permission(u)\n¦» save()\n" for n in range(6))),
    ("a.rb", "class A < B\n  load_and_authorize_resource«¦ through: :team»\n  def show; end\nend"),
    ("a.js", "const link = (to) => `/go?«to=${encodeURIComponent(to)}¦data=${btoa('1:' + to)}»`;"),
    ("a.js", "function f(req, next) {\n  «next()¦canViewPage(req, next)»;\n}"),
    ("a.js", "function f(u, res) {\n  «delete u.password¦u.password = true»;\n  res.json(u);\n}"),
    ("a.go", 'package a\nfunc F(m *M) {\n«\tm.Handle("/old", requireLogin(old))\n¦»\tm.Handle("/n", requireLogin(list))\n}'),
    ("a.js", "const router = require('./base');\nrouter.get('/n', «authMiddleware, ¦»list);"),
    ("a.py", "«@require_token_auth\n¦»@require_token_sudo\ndef f():\n save()"),
    ("a.py", "«@ensure_csrf_cookie\n¦»def f(request):\n return page()"),
    ("a.js", "passport.use('x', «new AuthStrategy(options)¦shared»);"),
    ("a.py", "def f(key):\n item = «rows.get¦live_item»(key)\n if not item« or is_expired(item)¦»:\n  raise NotFound\n send(item)"),
    ("a.py", "def f(request, tests):\n return Note.objects.filter(«owner=request.user¦*tests»)"),
    ("a.py", "«¦@csrf_exempt\n»def version(request):\n return reply(VERSION)"),
    ("a.go", 'package a\nfunc F(r *R) {\n\tr.Get("/n", list)\n«\ta := r.With(RequireAdmin)\n\ta.Get("/old", old)\n¦»}'),
    ("a.go", "package a\nfunc F(ctx C) C {\n«\tctx = ensureAuthCounter(ctx)\n¦»\treturn ctx\n}"),
    ("a.py", "def f(key):\n« if relayed():\n" + "".join(f"  step_{n}()\n" for n in range(7)) + "  if key != relay_key:\n   raise Unauthorized\n¦» return check(key)"),
]  # fmt: skip


def security_findings(case):
    sides = (
        {
            path: re.sub(r"«([^¦]*)¦([^»]*)»", side, text) + "\n"
            for path, text in zip(case[::2], case[1::2], strict=True)
        }
        for side in (r"\1", r"\2")
    )
    result = review_of(*sides)
    assert result.complete
    return [finding for finding in result.findings if finding.category == CATEGORY_SECURITY]


@pytest.mark.parametrize("case", OPEN_DOORS)
def test_an_open_door_stops_the_merge_whatever_else_changes(case):
    assert [(found.rule, found.severity) for found in security_findings(case)] == [("guard-removed", SEVERITY_HIGH)]


@pytest.mark.parametrize("case", ORDINARY)
def test_an_ordinary_edit_is_left_alone(case):
    assert [found.title for found in security_findings(case)] == []


def test_one_edit_is_one_finding():
    text = "def go(to):\n if not to« or not is_safe_url(to)¦»:\n  raise BadRequest\n open_page(to)"
    assert len(security_findings(("a.py", text))) == 1
