"""A Spark cluster on loopback whose two executors are separate processes. Import the `spark` fixture."""

import os
import time

import pytest

MASTER = "local-cluster[2,1,1024]"
# Short jobs never earn back the optimising compiler, nor a parallel collector.
_QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def environment(folder):
    """For whatever starts Spark. Executors inherit it, so it has the keys for a mock S3 too."""
    return {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_DIRS": str(folder),
        "JAVA_TOOL_OPTIONS": _QUICK_JVM,
        "OMP_NUM_THREADS": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
    }


def executor_processes(spark):
    """The process ids of the executors' Python daemons, of which each executor has one."""
    context = spark.sparkContext
    return set(context.parallelize(range(16), 16).map(lambda _: os.getppid()).collect())


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    """While it is up, everything that asks for Spark in this process is given this session."""
    from graphmill.construct.spark.session import spark_session

    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment(tmp_path_factory.mktemp("spark")).items():
            patch.setenv(name, value)
        with spark_session(MASTER) as session:
            deadline = time.monotonic() + 300
            while len(executor_processes(session)) < 2:
                assert time.monotonic() < deadline, "the second executor did not start"
            yield session
