import java.io.File;
import java.io.FileWriter;
import java.io.Writer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

/** HDFS and YARN on loopback, until standard input closes. Clients use FOLDER/conf. */
public class MiniCluster {
  public static void main(String[] arguments) {
    try {
      serve(new File(arguments[0]));
      System.exit(0);
    } catch (Throwable fault) { // or Hadoop's threads would keep a failed start alive
      fault.printStackTrace();
      System.exit(1);
    }
  }

  private static void serve(File folder) throws Exception {
    Configuration settings = new YarnConfiguration();
    settings.set(MiniDFSCluster.HDFS_MINIDFS_BASEDIR, new File(folder, "hdfs").getPath());
    settings.set("yarn.resourcemanager.bind-host", "127.0.0.1");
    settings.set("yarn.nodemanager.bind-host", "127.0.0.1");
    settings.set("yarn.minicluster.yarn.nodemanager.resource.memory-mb", "16384");
    settings.set("yarn.nodemanager.disk-health-checker.enable", "false");
    settings.set("yarn.scheduler.capacity.root.queues", "default");
    settings.set("yarn.scheduler.capacity.root.default.capacity", "100");
    settings.set("yarn.scheduler.capacity.maximum-am-resource-percent", "0.5");
    MiniDFSCluster hdfs = new MiniDFSCluster.Builder(settings).numDataNodes(1).build();
    MiniYARNCluster yarn = new MiniYARNCluster("yarn", 1, 1, 1);
    yarn.init(settings);
    yarn.start();
    yarn.waitForNodeManagersToConnect(30_000);

    Configuration client = new Configuration(false);
    client.set("fs.defaultFS", hdfs.getURI().toString());
    client.set("dfs.replication", "1");
    for (String key : new String[] {
      YarnConfiguration.RM_ADDRESS, YarnConfiguration.RM_SCHEDULER_ADDRESS,
      YarnConfiguration.RM_WEBAPP_ADDRESS
    }) {
      client.set(key, yarn.getConfig().get(key));
    }
    new File(folder, "conf").mkdirs();
    for (String site : new String[] {"core", "hdfs", "yarn"}) {
      try (Writer file = new FileWriter(new File(folder, "conf/" + site + "-site.xml"))) {
        client.writeXml(file);
      }
    }
    System.out.println("ready");
    System.in.read();
    yarn.stop();
    hdfs.shutdown();
  }
}
