"""Remembering the last study and how it was left, so that the next window opens on it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_state_path

from aisim_gui.spec.core.errors import Problem
from aisim_gui.spec.files.stamps import stamp_of
from aisim_gui.spec.files.writing import write_bytes
from aisim_gui.study.document.document import Document
from aisim_gui.study.files.store import FileStore
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.storage.views import Views

if TYPE_CHECKING:
    from aisim_gui.study.storage.manifest import StoredLastStudy


def _record_path() -> Path:
    return user_state_path("aisim", appauthor=False) / "last_study.json"


def remember_study(files: FileStore, document: Document, views: Views) -> None:
    """Record the open study, if there is one, with the view. Moving about in a study is not an edit to save."""
    if files.study_path is None:
        return
    from aisim_gui.study.storage.manifest import StoredLastStudy, StoredViews

    query, named = views.question, document.named
    if query and any(map(files.tracker.is_temporary, (query.system, query.subject.path, *query.measurements))):
        views = replace(views, question=None)  # its files go with this window, so the study's own query will do
    if views.serving and views.serving.trace and files.tracker.is_temporary(views.serving.trace):
        views = replace(views, serving=None)
    with suppress(OSError, ValueError):  # a convenience must not stop the window from closing
        record = StoredLastStudy(
            path=files.study_path.absolute(),
            stamp=repr(stamp_of(files.study_path)),
            design_name=named.design_name,
            workload_name=named.workload_name,
            views=StoredViews.model_validate(views),
        )
        _record_path().parent.mkdir(parents=True, exist_ok=True)
        write_bytes(_record_path(), record.model_dump_json().encode())


def forget_study() -> None:
    with suppress(OSError):
        _record_path().unlink()


def reopen_last_study(jobs: Jobs, document: Document, runs: RunController, files: FileStore) -> bool:
    """Start to open the last study, and return whether there is one. If it fails to open, the example opens instead."""
    if not _record_path().is_file():
        return False
    from aisim_gui.study.storage.manifest import StoredLastStudy

    try:
        record = StoredLastStudy.model_validate_json(_record_path().read_bytes())
    except (OSError, ValueError):
        return False
    if not record.path.is_file():
        return False

    def open_example(problems: Sequence[Problem]) -> None:
        forget_study()
        runs.run_finished.connect_once(partial(jobs.report, problems))
        files.open(())

    files.files_opened.connect_once(partial(_return_to, record, document, files))
    files.open([record.path], refused=open_example)
    return True


def _return_to(record: "StoredLastStudy", document: Document, files: FileStore) -> None:
    from aisim_gui.study.storage.reader import views_of

    if files.study_path != record.path or files.views is None or repr(stamp_of(record.path)) != record.stamp:
        return  # another window has saved the study since, with its own view
    named = document.named
    if record.design_name in named.designs and record.workload_name in named.workloads:
        pair = replace(named, design_name=record.design_name, workload_name=record.workload_name)
        document.set_named(pair, is_edit=False)
    views = views_of(record.views, Path)
    saved = files.views
    files.use_views(replace(views, question=views.question or saved.question, serving=views.serving or saved.serving))
